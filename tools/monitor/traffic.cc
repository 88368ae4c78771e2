#include "tools/monitor/traffic.h"

#include "common/base/error_names.h"

namespace bloomgrid::tools {
namespace {

static_assert(kErrorNames.size() == CallTally::kErrorCodes + 1);

// The narrow sum lets this vectorise well. A batch has far fewer than 2^32 keys.
std::uint32_t count_of(const std::vector<Answer>& answers, Answer wanted) {
  std::uint32_t count = 0;
  for (const Answer answer : answers) count += answer == wanted ? 1 : 0;
  return count;
}

void report_calls(Exposition& out, const std::string& prefix, const char* operation,
                  const CallTally& tally) {
  const Exposition::Labels labels = {{"operation", operation}};
  out.add(prefix + "keys_total", "Keys asked about.", tally.keys.load(), labels);
  out.add(prefix + "batch_seconds", "Time to answer a batch of keys.", tally.times, labels);
  for (std::size_t code = 0; code < kErrorNames.size(); ++code) {
    out.add(prefix + "errors_total", "Batches that failed, in whole or in part.",
            tally.errors[code].load(), {{"operation", operation}, {"code", kErrorNames[code]}});
  }
}

}  // namespace

void CallTally::count_error(ErrorCode code) {
  ++errors[std::min(static_cast<std::size_t>(code), kErrorCodes)];
}

void RouterTraffic::record(router::Operation operation, const Answers& answers, Duration taken) {
  Tally& tally = tallies_[static_cast<std::size_t>(operation)];
  tally.times.record(taken);
  tally.keys += answers.keys.size();
  tally.hits +=
      count_of(answers.keys, operation == router::Operation::kAdd ? Answer::kSeen : Answer::kMaybe);
  if (!answers.error) return;
  tally.count_error(answers.error->code());
  tally.failed_keys += count_of(answers.keys, Answer::kFailed);
}

void RouterTraffic::report(Exposition& out) const {
  for (const auto operation : {router::Operation::kLookup, router::Operation::kAdd}) {
    const Tally& tally = tallies_[static_cast<std::size_t>(operation)];
    const char* name = operation == router::Operation::kAdd ? "add" : "lookup";
    report_calls(out, "bloomgrid_router_", name, tally);
    out.add("bloomgrid_router_hits_total", "Keys answered maybe by a lookup, or seen by an add.",
            tally.hits.load(), {{"operation", name}});
    out.add("bloomgrid_router_failed_keys_total", "Keys that got no answer.",
            tally.failed_keys.load(), {{"operation", name}});
  }
}

class NodeTraffic::Metered final : public cluster::NodeLinks {
 public:
  Metered(NodeTraffic& traffic, Scheduler& loop, std::unique_ptr<cluster::NodeLinks> service)
      : traffic_(traffic), loop_(loop), service_(std::move(service)) {}

  void send(const cluster::Registration& node, cluster::NodeRequest request,
            Callback<cluster::NodeReply> done) override {
    count<cluster::Lookup>(request, traffic_.lookups_, done);
    count<cluster::Add>(request, traffic_.adds_, done);
    count<cluster::Replicate>(request, traffic_.replications_, done);
    service_->send(node, std::move(request), std::move(done));
  }

 private:
  // If the request is of this kind, counts its keys, and makes `done` count its outcome.
  template <typename Kind>
  void count(const cluster::NodeRequest& request, CallTally& tally,
             Callback<cluster::NodeReply>& done) {
    const auto* call = std::get_if<Kind>(&request);
    if (call == nullptr) return;
    std::size_t keys = 0;
    for (const cluster::KeyRun& run : call->runs) keys += run.digests.size();
    tally.keys += keys;
    done = [&tally, &loop = loop_, started = loop_.now(),
            next = std::move(done)](Result<cluster::NodeReply> reply) {
      tally.times.record(loop.now() - started);
      if (!reply.ok()) tally.count_error(reply.error().code());
      next(std::move(reply));
    };
  }

  NodeTraffic& traffic_;
  Scheduler& loop_;
  std::unique_ptr<cluster::NodeLinks> service_;
};

std::unique_ptr<cluster::NodeLinks> NodeTraffic::meter(
    Scheduler& loop, std::unique_ptr<cluster::NodeLinks> service) {
  return std::make_unique<Metered>(*this, loop, std::move(service));
}

void NodeTraffic::report(Exposition& out) const {
  report_calls(out, "bloomgrid_node_", "lookup", lookups_);
  report_calls(out, "bloomgrid_node_", "add", adds_);
  report_calls(out, "bloomgrid_node_", "replicate", replications_);
}

}  // namespace bloomgrid::tools
