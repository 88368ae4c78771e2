#include "router/http/key_calls.h"

#include <fmt/core.h>

#include <deque>

#include "common/base/gather.h"
#include "router/http/batch.h"
#include "router/http/lines.h"
#include "router/http/replies.h"
#include "router/http/request.h"

namespace bloomgrid::router::http {
namespace {

// It may throw an Error.
using Digester = std::function<std::vector<Digest>(const Hashing&)>;

struct Question {
  Router& router;
  Operation operation;
  std::string name;
  Instant deadline;
  Digester digest;
  Callback<Answers> done;  // an Error if no key was answered
};

// The keys cannot be hashed without the filter's function and seed. If the directory was wrong
// about those, they are hashed again.
void ask(const std::shared_ptr<Question>& question, bool fresh = false) {
  const auto answered = [question](Answers answers) {
    const auto failed = [](Answer answer) { return answer == Answer::kFailed; };
    if (!answers.error || !std::ranges::all_of(answers.keys, failed)) {
      return question->done(std::move(answers));
    }
    const bool again = answers.error->code() == ErrorCode::kStale &&
                       question->router.scheduler.now() < question->deadline;
    again ? ask(question, true) : question->done(*answers.error);
  };
  const auto found = [question, fresh, answered](const Result<BindingPtr>& filter) {
    if (!filter.ok()) return question->done(filter.error());
    const Hashing& hashing = (*filter)->hashing;
    if (hashing.function == HashFunction::kCustom) {
      return fresh ? question->done(needs_custom_hash(hashing)) : ask(question, true);
    }
    auto digests = attempt([&] { return question->digest(hashing); });
    if (!digests.ok()) return question->done(digests.error());
    question->router.keys.submit(
        {question->operation, question->name, hashing, std::move(*digests), question->deadline},
        answered);
  };
  Names& names = question->router.names;
  fresh ? names.find_fresh(question->name, question->deadline, found)
        : names.find(question->name, nullptr, question->deadline, found);
}

void ask(const Call& call, Operation operation, Digester digest, Callback<Answers> done) {
  ask(std::make_shared<Question>(Question{call.router, operation, call.name, call.deadline(),
                                          std::move(digest), std::move(done)}));
}

// Asks for one block of lines at a time, and gathers the next meanwhile.
class LineStream final : public net::HttpExchange, public std::enable_shared_from_this<LineStream> {
 public:
  LineStream(Call call, Operation operation)
      : call_(std::move(call)),
        operation_(operation),
        lists_answers_(call_.option("answers", operation == Operation::kLookup)) {}

  [[nodiscard]] bool wants_body() const override {
    return failure_ || (!buffer_.full() && unsent_.size() <= kMostUnsent);
  }

  void take_body(std::string_view bytes) override {
    if (failure_) return;
    buffer_.append(bytes);
    ask_next();
  }

  void end_body() override {
    body_ended_ = true;
    buffer_.finish();
    ask_next();
  }

  std::optional<net::HttpResponse> take_output() override {
    if (!streaming_) {
      if (failure_) return failure_reply();
      if (finished_ && !lists_answers_) return counts_reply();
      if (!finished_ && unsent_.size() < kHeldBack) return std::nullopt;
    }
    const bool over = finished_ || failure_;
    if (unsent_.empty() && !over) return std::nullopt;
    streaming_ = true;
    net::HttpResponse part{.body = answer_lines(take_unsent(kAnswersPerPart))};
    if (!over || !unsent_.empty()) {
      part.ending = net::HttpResponse::Ending::kMore;
    } else if (failure_) {
      part.ending = net::HttpResponse::Ending::kBroken;
      part.body += failure_reply().body;
    }
    return part;
  }

  [[nodiscard]] std::size_t held_bytes() const override {
    return buffer_.size() + (asked_ ? asked_->text.size() : 0) + unsent_.size();
  }

 private:
  // Until so many answers wait, none is sent, and a failure can have its own status.
  static constexpr std::size_t kHeldBack = 1'000'000;
  // Many clients send all of a body before they read, so this is generous. Each takes a byte.
  static constexpr std::size_t kMostUnsent = 16'000'000;
  static constexpr std::size_t kAnswersPerPart = std::size_t{64} << 10;

  struct Block {
    std::string text;
    bool last;
    std::vector<std::uint32_t> empty_lines;
  };

  void ask_next() {
    if (asked_ || finished_ || failure_ || !(body_ended_ || buffer_.has_block())) return;
    asked_ = std::make_shared<Block>(Block{buffer_.take_block(), body_ended_});
    const LineRules rules{lines_ + 1, call_.option("raw", false)};
    const auto digest = [block = asked_, rules](const Hashing& hashing) {
      DigestedLines lines = digest_lines(block->text, rules, hashing);
      block->empty_lines = std::move(lines.empty_lines);
      return std::move(lines.digests);
    };
    ask(call_, operation_, digest, [weak = weak_from_this()](const Result<Answers>& answers) {
      const auto self = weak.lock();
      if (!self) return;
      self->record(*std::exchange(self->asked_, nullptr), answers);
      self->ask_next();
      self->wake();
    });
  }

  // Takes the lines before the first failed key.
  void record(const Block& block, const Result<Answers>& answers) {
    failure_ = answers.ok() ? answers->error : answers.error();
    finished_ = block.last;
    if (!answers.ok()) return;
    auto key = answers->keys.begin();
    auto empty = block.empty_lines.begin();
    const std::size_t count = answers->keys.size() + block.empty_lines.size();
    for (std::size_t line = 0; line < count; ++line, ++lines_) {
      Answer answer = Answer::kFailed;
      if (empty != block.empty_lines.end() && *empty == line) {
        ++empty;
      } else if (answer = *key++; answer == Answer::kFailed) {
        return;
      }
      ++counts_[static_cast<std::size_t>(answer)];
      if (lists_answers_) unsent_.push_back(answer);
    }
  }

  std::vector<Answer> take_unsent(std::size_t most) {
    const auto end = unsent_.begin() + std::min(most, unsent_.size());
    std::vector<Answer> answers(unsent_.begin(), end);
    unsent_.erase(unsent_.begin(), end);
    return answers;
  }

  net::HttpResponse failure_reply() {
    std::string more = fmt::format(R"(,"lines":{})", lines_);
    if (!unsent_.empty()) more += ',' + answers_field(take_unsent(SIZE_MAX), Gaps::kEmptyLines);
    return error_reply(*failure_, more);
  }

  [[nodiscard]] net::HttpResponse counts_reply() const {
    std::string json = fmt::format(R"({{"lines":{})", lines_);
    for (const Answer answer : operation_ == Operation::kAdd
                                   ? std::vector{Answer::kNew, Answer::kSeen, Answer::kStored}
                                   : std::vector{Answer::kAbsent, Answer::kMaybe}) {
      json += fmt::format(R"(,"{}":{})", word_for(answer), counts_[static_cast<int>(answer)]);
    }
    return json_reply(json + "}\n");
  }

  const Call call_;
  const Operation operation_;
  const bool lists_answers_;
  LineBuffer buffer_;
  std::shared_ptr<Block> asked_;
  std::uint64_t lines_ = 0;  // that have been answered
  std::array<std::uint64_t, static_cast<std::size_t>(Answer::kStored) + 1> counts_{};
  std::deque<Answer> unsent_;  // see Gaps::kEmptyLines
  std::optional<Error> failure_;
  bool body_ended_ = false;
  bool finished_ = false;
  bool streaming_ = false;
};

}  // namespace

void answer_key(const Call& call, Operation operation, const Respond& respond) {
  // A client that resolves "/keys/." sends this.
  if (call.key.empty()) throw Error(ErrorCode::kInvalid, "the empty key must be sent in a batch");
  ask(
      call, operation,
      [key = call.key](const Hashing& hashing) { return std::vector{hash_key(key, hashing)}; },
      or_fail<Answers>(respond, [respond](const Answers& answers) {
        respond(json_reply(fmt::format("{{\"answer\":\"{}\"}}\n", word_for(answers.keys[0]))));
      }));
}

void answer_batch(const Call& call, Operation operation, std::string json, const Respond& respond) {
  ask(
      call, operation,
      [json = std::move(json)](const Hashing& hashing) { return digest_batch(json, hashing); },
      or_fail<Answers>(respond, [respond](const Answers& answers) {
        std::string field = answers_field(answers.keys, Gaps::kFailedKeys);
        respond(answers.error ? error_reply(*answers.error, ',' + std::move(field))
                              : json_reply('{' + std::move(field) + "}\n"));
      }));
}

net::HttpOutcome stream_lines(Call call, Operation operation, const net::HttpRequest& request) {
  const std::string type = media_type(request);
  if (!type.empty() && type != "text/plain" && type != "application/octet-stream") {
    return refusal(415,
                   "lines are sent as text/plain; 'curl -d' strips line ends, so use "
                   "'curl -X POST -T FILE'");
  }
  return std::make_shared<LineStream>(std::move(call), operation);
}

}  // namespace bloomgrid::router::http
