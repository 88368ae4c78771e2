#pragma once

#include <bloomgrid/answer.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cluster/model/node_protocol.h"
#include "router/core/directory.h"

namespace bloomgrid::router {

enum class Operation { kLookup, kAdd };

// A caller's batch of keys for one filter.
struct Batch {
  Operation operation = Operation::kLookup;
  std::string name;
  Hashing hashing;  // that made the digests
  std::vector<Digest> digests;
  Instant deadline;
  const FilterSpec* create_if_missing = nullptr;  // static, if given
  // If set, this is read, by its id, or merged, in place of keys: the one digest stands for its
  // partition, and the name must stay bound to the filter `only`.
  std::shared_ptr<Extent> extent;
  FilterId only{};
};

// A batch on its way: which keys are answered, and which must be sent again. Pure.
class Job {
 public:
  using Done = std::function<void(Answers)>;

  Job(Batch asked, Done done, bool doubt_after_resend);

  // The keys to send now, or none for all of them. They count as sent from here on.
  std::optional<std::vector<std::uint32_t>> take_unsent();
  // `places` says where the keys are in the batch, unless they are all of it.
  void record(std::span<const cluster::Verdict> verdicts, std::span<const std::uint32_t> places);
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

  // Whatever is still unanswered fails, with `error` unless an earlier key has failed.
  const Answers& conclude(const std::optional<Error>& error);
  // Hands the answers to the caller.
  void deliver() { std::exchange(done_, nullptr)(std::move(answers_)); }
  [[nodiscard]] bool finished() const { return !done_; }

  const Batch batch;
  Instant submitted;
  BindingPtr binding;
  unsigned turn = 0;      // see Routes::for_reads
  unsigned attempts = 0;  // that have left keys unanswered
  unsigned timeouts = 0;
  std::size_t calls_waiting = 0;
  bool binding_refused = false;
  std::optional<Error> obstacle;  // the latest reason to send keys again
  std::optional<Scheduler::TimerId> deadline_timer;

 private:
  void record_one(cluster::Verdict verdict, std::uint32_t place);
  void refuse(ErrorCode code, std::string_view cause);

  Done done_;
  const bool doubt_after_resend_;
  Answers answers_;
  bool sent_ = false;
  std::vector<std::uint32_t> unsent_;
  std::vector<bool> in_doubt_;  // an earlier attempt may have been applied; empty if none may
};

}  // namespace bloomgrid::router
