#include "router/core/reaper.h"

#include "common/base/gather.h"

namespace bloomgrid::router {
namespace {

constexpr Duration kInterval = std::chrono::seconds(1);
constexpr auto kPatience = std::chrono::seconds(10);
constexpr std::size_t kMostAtOnce = 32;

}  // namespace

// Asking the catalog for an expired filter drops it.
void Reaper::start() {
  const auto gone = std::make_shared<std::size_t>();
  Gather round;
  for (const std::string& name : directory_.expired_by(scheduler_.wall_time(), kMostAtOnce)) {
    names_.find_fresh(name, scheduler_.now() + kPatience,
                      [gone, arrive = round.branch<Ok>()](const Result<BindingPtr>& found) {
                        *gone += found.is(ErrorCode::kNotFound) ? 1 : 0;
                        arrive(Ok{});
                      });
  }
  round.finish([this, gone](const Status&) {
    scheduler_.after(*gone == kMostAtOnce ? Duration() : kInterval, [this] { start(); });
  });
}

}  // namespace bloomgrid::router
