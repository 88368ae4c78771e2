#include "router/core/job.h"

#include <fmt/core.h>

#include <cstring>

namespace bloomgrid::router {

using cluster::Verdict;

namespace {

bool is_answer(Verdict verdict) { return verdict >= Verdict::kAbsent && verdict <= Verdict::kSeen; }

}  // namespace

Job::Job(Batch asked, Done done, bool doubt_after_resend)
    : batch(std::move(asked)),
      done_(std::move(done)),
      doubt_after_resend_(doubt_after_resend),
      answers_{.keys = std::vector(batch.digests.size(), Answer::kFailed)} {}

std::optional<std::vector<std::uint32_t>> Job::take_unsent() {
  if (!std::exchange(sent_, true)) return std::nullopt;
  // In the batch's order, so that of two equal keys the first is still the new one.
  std::ranges::sort(unsent_);
  return std::exchange(unsent_, {});
}

void Job::record(std::span<const Verdict> verdicts, std::span<const std::uint32_t> places) {
  std::size_t unanswered = 0;
  for (const Verdict verdict : verdicts) unanswered += is_answer(verdict) ? 0 : 1;
  if (unanswered > 0 || !in_doubt_.empty()) {
    for (std::uint32_t i = 0; i < verdicts.size(); ++i) {
      record_one(verdicts[i], places.empty() ? i : places[i]);
    }
  } else if (places.empty()) {
    std::memcpy(answers_.keys.data(), verdicts.data(), verdicts.size());
  } else {
    Answer* const answers = answers_.keys.data();
    for (std::size_t i = 0; i < places.size(); ++i)
      answers[places[i]] = static_cast<Answer>(verdicts[i]);
  }
}

void Job::record_one(Verdict verdict, std::uint32_t place) {
  if (is_answer(verdict)) {
    const bool unsure = verdict == Verdict::kSeen && !in_doubt_.empty() && in_doubt_[place];
    answers_.keys[place] = unsure ? Answer::kStored : static_cast<Answer>(verdict);
    return;
  }
  switch (verdict) {
    case Verdict::kFull:
      return refuse(ErrorCode::kFull, "is full, and may not grow");
    case Verdict::kNoMemory:
      return refuse(ErrorCode::kNoMemory, "is full, and a node has no memory for its next layer");
    case Verdict::kTooFewReplicas:
      return refuse(ErrorCode::kUnavailable,
                    "takes no adds while fewer than 2 of its replicas are in sync");
    case Verdict::kClocksDisagree:
      return refuse(ErrorCode::kUnavailable,
                    "cannot be used while clocks differ by more than a fiftieth of its window");
    case Verdict::kInDoubt:
      in_doubt_.resize(batch.digests.size());
      in_doubt_[place] = doubt_after_resend_;
      break;
    case Verdict::kUnknownFilter:
      binding_refused = true;
      break;
    default:
      break;
  }
  unsent_.push_back(place);
}

void Job::refuse(ErrorCode code, std::string_view cause) {
  if (answers_.error) return;
  answers_.error = Error(code, fmt::format("{} {}", cluster::describe_filter(batch.name), cause));
}

const Answers& Job::conclude(const std::optional<Error>& error) {
  if (!answers_.error) answers_.error = error;
  return answers_;
}

}  // namespace bloomgrid::router
