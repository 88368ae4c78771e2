#include "router/rpc/rpc_door.h"

#include <bloomgrid/limits.h>

#include "common/net/rpc_server.h"
#include "schema/router_convert.h"

namespace bloomgrid::router {
namespace {

constexpr auto kLongestTimeout = std::chrono::milliseconds(std::chrono::minutes(10));

constexpr Duration kLongestStep = std::chrono::seconds(20);

Role role_for(wire::Destination::Reader to) {
  return to.getReplace() ? Role::kAdmin : Role::kWrite;
}

Destination read_destination(wire::Destination::Reader in) {
  Destination to{wire::to_string(in.getName()), in.getReplace()};
  if (in.getReplaceOnly() != UINT64_MAX) to.replace_only = FilterId{in.getReplaceOnly()};
  if (in.getExpiresInMillis() >= 0)
    to.lifetime = std::min(std::chrono::milliseconds(in.getExpiresInMillis()), limits::kDuration);
  return to;
}

class RouterService final : public wire::Router::Server {
 public:
  RouterService(Router& router, Role role) : router_(router), role_(role) {}

  kj::Promise<void> ping(PingContext /*context*/) override { return kj::READY_NOW; }

  kj::Promise<void> create(CreateContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.names.create(wire::to_string(params.getName()), FilterId{params.getId()},
                           wire::read(params.getSpec()), deadline, done,
                           wire::read(params.getHash()));
    };
    return answer<BindingPtr>(context, Role::kWrite, start, kWriteRef);
  }

  kj::Promise<void> open(OpenContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      const std::string name = wire::to_string(params.getName());
      params.getFresh() ? router_.names.find_fresh(name, deadline, done)
                        : router_.names.find(name, nullptr, deadline, done);
    };
    return answer<BindingPtr>(context, Role::kRead, start, kWriteRef);
  }

  kj::Promise<void> add(AddContext context) override { return submit(context, Operation::kAdd); }

  kj::Promise<void> check(CheckContext context) override {
    return submit(context, Operation::kLookup);
  }

  kj::Promise<void> info(InfoContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.inspector.describe(
          wire::to_string(params.getName()),
          params.getWithEstimates() ? StatsDepth::kBits : StatsDepth::kCounters, deadline, done);
    };
    return answer<FilterInfo>(context, Role::kRead, start, [](auto out, const auto& info) {
      wire::write(out.initInfo(), info);
    });
  }

  kj::Promise<void> list(ListContext context) override {
    const auto start = [this](auto, Instant deadline, auto done) {
      router_.inspector.list(deadline, done);
    };
    return answer<std::vector<FilterInfo>>(
        context, Role::kRead, start, [](auto out, const auto& infos) {
          wire::write_each(out.initFilters(wire::count(infos)), infos,
                           [](auto row, const FilterInfo& info) { wire::write(row, info); });
        });
  }

  kj::Promise<void> clear(ClearContext context) override { return retire(context, &Names::clear); }

  kj::Promise<void> drop(DropContext context) override { return retire(context, &Names::drop); }

  kj::Promise<void> rename(RenameContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.names.rename({.from = wire::to_string(params.getName()),
                            .id = FilterId{params.getId()},
                            .to = wire::to_string(params.getTo()),
                            .replace = params.getReplace(),
                            .revision = params.getRevision()},
                           deadline, done);
    };
    return answer<Ok>(context, Role::kAdmin, start, kWriteNothing);
  }

  kj::Promise<void> expire(ExpireContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      const std::int64_t millis = params.getAfterMillis();
      router_.names.expire(wire::to_string(params.getName()), FilterId{params.getId()},
                           millis < 0 ? std::nullopt : cluster::Lifetime(millis), deadline, done,
                           params.getRevision());
    };
    return answer<Ok>(context, Role::kAdmin, start, kWriteNothing);
  }

  kj::Promise<void> merge(MergeContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.unions.merge(FilterId{params.getRequest()},
                           wire::read_each(params.getSources(), wire::to_string),
                           read_destination(params.getTo()), patience_of(deadline), done);
    };
    return answer<Ok>(context, role_for(context.getParams().getTo()), start, kWriteNothing);
  }

  kj::Promise<void> overlap(OverlapContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.unions.overlap(wire::to_string(params.getFirst()),
                             wire::to_string(params.getSecond()), patience_of(deadline), done);
    };
    return answer<Overlap>(context, Role::kRead, start, [](auto out, const Overlap& keys) {
      out.setFirst(keys.first);
      out.setSecond(keys.second);
      out.setShared(keys.shared);
    });
  }

  kj::Promise<void> catalog(CatalogContext context) override {
    using Bindings = std::vector<BindingPtr>;
    const auto start = [this](auto, Instant deadline, Callback<Bindings> done) {
      // No filter has this name, and the store must prove to be up to date before it may say so.
      router_.names.find_fresh(
          "\x01no filter", deadline, [this, done](const Result<BindingPtr>& probe) {
            probe.ok() || probe.is(ErrorCode::kNotFound) ? router_.names.list_bindings(done)
                                                         : done(probe.error());
          });
    };
    const auto write_entry = [this](wire::Entry::Builder row, const BindingPtr& binding) {
      row.setName(wire::pack(binding->name));
      row.setId(raw(binding->id));
      row.setLoading(binding->loading.has_value());
      if (const auto left = binding->time_left(router_.scheduler.wall_time()))
        row.setExpiresInMillis(left->count());
    };
    return answer<Bindings>(context, Role::kRead, start,
                            [write_entry](auto out, const Bindings& all) {
                              wire::write_each(out.initFilters(wire::count(all)), all, write_entry);
                            });
  }

  kj::Promise<void> readExtent(ReadExtentContext context) override {
    const auto start = [this](auto params, Instant deadline, Callback<Extent> done) {
      router_.extents.read(wire::to_string(params.getName()), FilterId{params.getId()},
                           wire::read(params.getExtent()).id, deadline, done);
    };
    return answer<Extent>(context, Role::kRead, start, [](auto out, const Extent& extent) {
      wire::write(out.initExtent(), extent);
    });
  }

  kj::Promise<void> stage(StageContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      const FilterPlan plan = wire::read(params.getPlan());
      validate(plan);
      router_.staging.begin(FilterId{params.getRequest()}, plan, wire::read(params.getHashing()),
                            read_destination(params.getTo()), deadline, done);
    };
    return answer<BindingPtr>(context, role_for(context.getParams().getTo()), start,
                              [](auto out, const BindingPtr& staged) {
                                out.setName(wire::pack(staged->name));
                                out.setId(raw(staged->id));
                              });
  }

  kj::Promise<void> writeExtent(WriteExtentContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.staging.write(
          wire::to_string(params.getName()),
          params.hasExtent() ? std::optional(wire::read(params.getExtent())) : std::nullopt,
          deadline, done);
    };
    return answer<Ok>(context, Role::kWrite, start, kWriteNothing);
  }

  kj::Promise<void> publish(PublishContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.staging.publish(wire::to_string(params.getName()), FilterId{params.getId()},
                              read_destination(params.getTo()), deadline, done);
    };
    return answer<Ok>(context, role_for(context.getParams().getTo()), start, kWriteNothing);
  }

  kj::Promise<void> discard(DiscardContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.staging.discard(wire::to_string(params.getName()), deadline, done);
    };
    return answer<Ok>(context, Role::kWrite, start, kWriteNothing);
  }

  kj::Promise<void> initCluster(InitClusterContext context) override {
    const auto start = [this](auto params, Instant, auto done) {
      router_.members.init(
          {params.getReplicas(), std::chrono::seconds(params.getReplaceAfterSeconds())}, done);
    };
    return answer<Ok>(context, Role::kAdmin, start, kWriteNothing);
  }

  kj::Promise<void> clusterStatus(ClusterStatusContext context) override {
    const auto start = [this](auto, Instant, auto done) {
      router_.members.status(router_.directory.map(), done);
    };
    return answer<ClusterStatus>(context, Role::kRead, start, [](auto out, const auto& status) {
      wire::write(out.initStatus(), status);
    });
  }

  kj::Promise<void> rebalance(RebalanceContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.admin.rebalance(wire::read(params.getSpec()), deadline, done);
    };
    return answer<RebalancePlan>(context, Role::kAdmin, start, [](auto out, const auto& plan) {
      wire::write(out.initPlan(), plan);
    });
  }

  kj::Promise<void> cancelRebalance(CancelRebalanceContext context) override {
    const auto start = [this](auto, Instant deadline, auto done) {
      router_.admin.cancel_rebalance(deadline, done);
    };
    return answer<Ok>(context, Role::kAdmin, start, kWriteNothing);
  }

  kj::Promise<void> removeNode(RemoveNodeContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      router_.admin.remove_node(wire::to_string(params.getNode()), deadline, done);
    };
    return answer<Ok>(context, Role::kAdmin, start, kWriteNothing);
  }

  kj::Promise<void> verify(VerifyContext context) override {
    const auto start = [this](auto params, Instant deadline, auto done) {
      const auto slots = ~(cluster::SlotSet().set() << params.getSlots()) << params.getFirstSlot();
      router_.admin.verify(slots, params.getRepair(), deadline, done);
    };
    return answer<std::vector<ReplicaCheck>>(
        context, Role::kAdmin, start, [](auto out, const auto& checks) {
          wire::write_each(out.initReplicas(wire::count(checks)), checks,
                           [](auto row, const ReplicaCheck& check) { wire::write(row, check); });
        });
  }

  kj::Promise<void> recover(RecoverContext context) override {
    const auto start = [this](auto params, Instant, auto done) {
      router_.admin.recover({params.getAcceptDataLoss(), params.getDryRun()}, done);
    };
    return answer<Recovery>(context, Role::kAdmin, start, [](auto out, const auto& recovery) {
      wire::write(out.initRecovery(), recovery);
    });
  }

 private:
  static constexpr auto kWriteNothing = [](auto, Ok) {};
  static constexpr auto kWriteRef = [](auto out, const BindingPtr& binding) {
    out.initFilter().setId(raw(binding->id));
    out.getFilter().setRevision(binding->revision);
    wire::write(out.getFilter().initHashing(), binding->hashing);
    wire::write(out.getFilter().initPlan(), binding->plan);
  };

  [[nodiscard]] Duration patience_of(Instant deadline) const {
    return std::min(deadline - router_.scheduler.now(), kLongestStep);
  }

  // Calls `start(params, deadline, done)`, then `write(results, value)` unless that failed.
  template <typename T, typename Context, typename Start, typename Write>
  kj::Promise<void> answer(Context context, Role needed, Start start, Write write) {
    const auto params = context.getParams();
    const auto timeout =
        std::min(std::chrono::milliseconds(params.getTimeoutMillis()), kLongestTimeout);
    const auto begin = [&](Callback<T> done) {
      if (const auto refusal = check_role(role_, needed)) throw Error(*refusal);
      start(params, router_.scheduler.now() + timeout, std::move(done));
    };
    return net::as_promise<T>(begin).then([context, write](Result<T>&& result) mutable {
      auto out = context.getResults(capnp::MessageSize{256, 0});
      result.ok() ? write(out, *result) : wire::write(out.initError(), result.error());
    });
  }

  kj::Promise<void> submit(AddContext context, Operation operation) {
    const auto start = [&](wire::Keys::Reader params, Instant deadline, Callback<Answers> done) {
      router_.keys.submit(
          {operation, wire::to_string(params.getName()), wire::read(params.getHashing()),
           wire::unpack<Digest>(params.getDigests()), deadline},
          std::move(done));
    };
    return answer<Answers>(context, operation == Operation::kAdd ? Role::kWrite : Role::kRead,
                           start,
                           [](auto out, const Answers& answers) { wire::write(out, answers); });
  }

  kj::Promise<void> retire(ClearContext context, decltype(&Names::clear) how) {
    const auto start = [&](wire::Target::Reader params, Instant deadline, Callback<Ok> done) {
      (router_.names.*how)(wire::to_string(params.getName()), FilterId{params.getId()}, deadline,
                           std::move(done));
    };
    return answer<Ok>(context, Role::kAdmin, start, kWriteNothing);
  }

  Router& router_;
  const Role role_;
};

}  // namespace

capnp::Capability::Client rpc_service(Router& router, Role role) {
  return kj::heap<RouterService>(router, role);
}

}  // namespace bloomgrid::router
