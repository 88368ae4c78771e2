#include "node/service/service.h"

#include "node/service/adds.h"
#include "node/service/pages.h"
#include "node/service/reads.h"

namespace bloomgrid::node {
namespace {

template <typename Request, typename... Kinds>
constexpr bool kIsOneOf = (std::is_same_v<Request, Kinds> || ...);

cluster::MapPtr current_map(Core& core) {
  const RolesPtr roles = core.replica()->roles();
  if (!roles) throw Error(ErrorCode::kStale, "the node has not read the slot map yet");
  return roles->map;
}

// On the home loop.
template <typename Request>
void serve_at_home(Core& core, Agent& agent, const Request& request,
                   const Callback<typename Request::Reply>& done) {
  if constexpr (kIsOneOf<Request, cluster::Heartbeat, cluster::TakeInventory>) {
    done(attempt([&] { return agent.answer(request); }));
  } else if constexpr (kIsOneOf<Request, cluster::Poll, cluster::Quiesce, cluster::Verify>) {
    agent.answer(request, done);
  } else if constexpr (kIsOneOf<Request, cluster::Order>) {
    agent.orders().carry_out(request, done);
  } else if constexpr (kIsOneOf<Request, cluster::Survey>) {
    done(attempt([&] { return survey(core, request); }));
  } else if constexpr (kIsOneOf<Request, cluster::ComparePages>) {
    done(attempt([&] { return compare_pages(core, request); }));
  } else {
    static_assert(kIsOneOf<Request, cluster::GetMap>);
    done(attempt([&] { return current_map(core); }));
  }
}

}  // namespace

template <typename Request>
void Service::serve(Request request, Callback<typename Request::Reply> done) {
  if constexpr (kIsOneOf<Request, cluster::Lookup>) {
    done(attempt([&] { return look_up(core_, scheduler_, request); }));
  } else if constexpr (kIsOneOf<Request, cluster::Add>) {
    add_as_primary(core_, scheduler_, peers_, std::move(request), std::move(done));
  } else if constexpr (kIsOneOf<Request, cluster::Replicate>) {
    add_as_backup(core_, scheduler_, std::move(request), std::move(done));
  } else if constexpr (kIsOneOf<Request, cluster::Measure>) {
    measure(core_, scheduler_, std::move(request), std::move(done));
  } else {
    agent_.home().post([&core = core_, &agent = agent_, request = std::move(request),
                        done = scheduler_.deliver_here(std::move(done))] {
      serve_at_home(core, agent, request, done);
    });
  }
}

void Service::send(const cluster::Registration& node, cluster::NodeRequest request,
                   Callback<cluster::NodeReply> done) {
  if (node.id != core_.id) {
    return done(Error(ErrorCode::kUnreachable,
                      "node " + cluster::to_text(node.id) + " is no longer at its address"));
  }
  std::visit(
      [&]<typename Request>(Request& typed) {
        serve(std::move(typed), [done = std::move(done)](Result<typename Request::Reply> reply) {
          reply.ok() ? done(cluster::NodeReply(std::move(*reply))) : done(reply.error());
        });
      },
      request);
}

}  // namespace bloomgrid::node
