#include "client/transfer.h"

#include <bloomgrid/client.h>

#include <condition_variable>
#include <istream>
#include <thread>

#include "client/blocking_call.h"
#include "client/handle.h"
#include "common/base/time_of_day.h"

namespace bloomgrid {
namespace client {
namespace {

using Router = wire::Router::Client;

// A union is made within one call.
constexpr auto kLongestUnion = std::chrono::minutes(10);
constexpr auto kRenewalInterval = std::chrono::seconds(6);

void write(wire::Destination::Builder out, const Destination& to) {
  out.setName(wire::pack(to.name));
  out.setReplace(to.existing == Existing::kReplace);
  if (to.expires_in) out.setExpiresInMillis(to.expires_in->count());
}

void report(const OnProgress& progress, const Extent& extent, const FilterPlan& plan) {
  if (progress)
    progress(std::min(1.0, static_cast<double>(extent.next.partition) / plan.spec.partitions));
}

// A filter that is being built. It is kept alive however slow its input is, and is discarded unless
// it is published.
class Staged {
 public:
  Staged(Session& session, const embedded::Head& head, Destination to)
      : session_(session), to_(std::move(to)) {
    const auto fill = [&, id = new_request_id()](Router& router) {
      auto request = router.stageRequest();
      request.setRequest(id);
      wire::write(request.initPlan(), head.plan);
      wire::write(request.initHashing(), head.hashing);
      write(request.initTo(), to_);
      return request;
    };
    using Made = std::pair<std::string, std::uint64_t>;
    std::tie(name_, id_) = call_and_wait<Made>(session, fill, [](auto& response) {
      return Made(wire::to_string(response.getName()), response.getId());
    });
    renewer_ = std::jthread([this](const std::stop_token& stop) { keep_renewing(stop); });
  }
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;

  // If this fails, the filter expires.
  ~Staged() {
    if (!published_)
      std::ignore =
          attempt([this] { return call([](Router& router) { return router.discardRequest(); }); });
  }

  Ok add(const Extent* extent) {
    return call([extent](Router& router) {
      auto request = router.writeExtentRequest();
      if (extent != nullptr) wire::write(request.initExtent(), *extent);
      return request;
    });
  }

  void publish() {
    call([this](Router& router) {
      auto request = router.publishRequest();
      request.setId(id_);
      write(request.initTo(), to_);
      return request;
    });
    published_ = true;
  }

 private:
  template <typename Make>
  Ok call(Make make) {
    const auto fill = [&](Router& router) {
      auto request = make(router);
      request.setName(wire::pack(name_));
      return request;
    };
    return call_and_wait<Ok>(session_, fill, kReadNothing);
  }

  void keep_renewing(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, kRenewalInterval, [&] { return stop.stop_requested(); })) {
      std::ignore = attempt([this] { return add(nullptr); });
    }
  }

  Session& session_;
  const Destination to_;
  std::string name_;
  std::uint64_t id_ = 0;
  bool published_ = false;
  std::jthread renewer_;
};

}  // namespace

std::vector<CatalogEntry> read_catalog(Session& session) {
  const auto read_entry = [](wire::Entry::Reader in) {
    CatalogEntry entry{wire::to_string(in.getName()), in.getId(), in.getLoading()};
    if (in.getExpiresInMillis() >= 0)
      entry.expires_at = time_of_day() + WallTime::duration(in.getExpiresInMillis());
    return entry;
  };
  return call_and_wait<std::vector<CatalogEntry>>(
      session, [](Router& router) { return router.catalogRequest(); },
      [read_entry](auto& response) { return wire::read_each(response.getFilters(), read_entry); });
}

embedded::Head fetch_head(Session& session, std::string_view name) {
  const auto fill = [&](Router& router) {
    auto request = router.openRequest();
    request.setName(wire::pack(name));
    request.setFresh(true);
    return request;
  };
  return call_and_wait<embedded::Head>(session, fill, [](auto& response) {
    const wire::FilterRef::Reader filter = response.getFilter();
    return embedded::Head{wire::read(filter.getPlan()), wire::read(filter.getHashing()),
                          filter.getId()};
  });
}

void export_filter(Session& session, std::string_view name, const embedded::Head& head,
                   std::ostream& output, const OnProgress& progress) {
  embedded::write_chunk(output, head);
  for (ExtentId id; !id.ends(head.plan);) {
    const auto fill = [&](Router& router) {
      auto request = router.readExtentRequest();
      request.setName(wire::pack(name));
      request.setId(head.source);
      wire::write(request.initExtent(), Extent{id});
      return request;
    };
    const auto extent = call_and_wait<Extent>(
        session, fill, [](auto& response) { return wire::read(response.getExtent()); });
    embedded::write_chunk(output, head.source, extent);
    report(progress, extent, head.plan);
    id = extent.next;
  }
}

embedded::Head read_head(std::istream& input) {
  embedded::FileReader chunk(input);
  return embedded::read_head(chunk);
}

void read_extents(std::istream& input, const embedded::Head& head,
                  const std::function<void(const Extent&)>& take) {
  embedded::ExtentReader extents(input, head);
  while (const std::optional<Extent> extent = extents.next()) take(*extent);
  if (input.peek() != EOF) throw Error(ErrorCode::kDamaged, "there is more after the saved filter");
}

void import_filter(Session& session, const Destination& to, std::istream& input,
                   const OnProgress& progress) {
  const embedded::Head head = read_head(input);
  Staged staged(session, head, to);
  read_extents(input, head, [&](const Extent& extent) {
    if (extent.matters()) staged.add(&extent);
    report(progress, extent, head.plan);
  });
  staged.publish();
}

}  // namespace client

void Filter::export_to(std::ostream& output, const OnProgress& progress) const {
  client::Session& session = *handle_->session;
  const std::string& name = handle_->keys->name();
  client::export_filter(session, name, client::fetch_head(session, name), output, progress);
}

Filter Client::import(std::string_view name, std::istream& input, Existing existing,
                      const OnProgress& progress) const {
  client::import_filter(*session_, {std::string(name), existing}, input, progress);
  return filter(name);
}

Filter Client::merge(std::string_view name, const std::vector<std::string>& sources,
                     Existing existing) const {
  std::uint64_t replaced = 0;
  if (existing == Existing::kReplace) {
    const auto found = attempt([&] { return filter(name).handle_->open(true); });
    if (!found.is(ErrorCode::kNotFound)) replaced = found->id;
  }
  const auto fill = [&, id = client::new_request_id()](client::Router& router) {
    auto request = router.mergeRequest();
    request.setRequest(id);
    auto names = request.initSources(wire::count(sources));
    for (unsigned i = 0; i < names.size(); ++i) names.set(i, wire::pack(sources[i]));
    client::write(request.initTo(), {std::string(name), existing});
    request.getTo().setReplaceOnly(replaced);
    return request;
  };
  client::call_and_wait<Ok>(*session_, fill, client::kReadNothing, client::kLongestUnion);
  return filter(name);
}

Overlap Client::overlap(std::string_view first, std::string_view second) const {
  const auto fill = [&](client::Router& router) {
    auto request = router.overlapRequest();
    request.setFirst(wire::pack(first));
    request.setSecond(wire::pack(second));
    return request;
  };
  const auto read = [](auto& response) {
    return Overlap{response.getFirst(), response.getSecond(), response.getShared()};
  };
  return client::call_and_wait<Overlap>(*session_, fill, read, client::kLongestUnion);
}

}  // namespace bloomgrid
