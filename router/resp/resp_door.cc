#include "router/resp/resp_door.h"

#include <bloomgrid/limits.h>

#include <deque>

#include "common/net/connection_set.h"
#include "router/resp/transaction.h"

namespace bloomgrid::router {
namespace {

using resp::Command;
using resp::CommandSpec;
using resp::Reply;

// Many clients write a whole pipeline before they read, so this is generous.
constexpr std::size_t kMostOutputBytes = std::size_t{64} << 20;
constexpr std::size_t kKeptOutputBytes = std::size_t{256} << 10;
constexpr std::size_t kMostKeysInFlight = std::size_t{256} << 10;
constexpr std::size_t kMostRunsInFlight = 4096;

std::atomic<std::uint64_t> connections_made = 0;

// Consecutive adds, or consecutive lookups, go to the router together and need not wait for each
// other. Every other command waits for all before it, and holds up all after it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Router& router, std::shared_ptr<net::Stream> stream, net::ConnectionSet::Close close)
      : peer_{router, ++connections_made}, close_(std::move(close)), stream_(std::move(stream)) {}

  void pump() {
    if (std::exchange(pumping_, true)) return;
    while (!busy_ && !ending_ && output_.size() < kMostOutputBytes && step()) {
    }
    submit_run();
    pumping_ = false;
    write();
  }

 private:
  // Commands on one filter that share a batch.
  struct Run {
    struct Part {
      std::uint32_t keys;
      Reply::Shape shape;
    };
    std::vector<Part> parts;
    std::optional<Answers> answers;
  };

  // A callback that keeps the connection, and so its command, alive; runs `action`; and goes on.
  template <typename Action>
  auto resume(Action action) {
    return [self = shared_from_this(), action](auto&& value) {
      action(*self, std::forward<decltype(value)>(value));
      self->pump();
    };
  }

  // False if it must wait.
  bool step() {
    try {
      if (command_.empty()) command_ = transaction_.next();
      if (command_.empty() && !reading_ && !last_words_) command_ = parser_.next();
      if (command_.empty() && !last_words_) read();
    } catch (const Error& broken) {
      last_words_.emplace();
      Reply(*last_words_, peer_.protocol).error(broken);
    }
    if (command_.empty()) {
      ending_ = last_words_ && runs_.empty();
      if (ending_) output_ += *last_words_;
      return false;
    }
    try {
      const CommandSpec& spec = resp::find_command(command_);
      const bool transacts = transaction_.takes(spec);
      if (spec.kind == CommandSpec::Kind::kKeys && !transacts) return batch(spec);
      if (!runs_.empty()) return false;
      transacts ? transaction_.handle(spec, std::exchange(command_, {}), reply()) : run_alone(spec);
      return true;
    } catch (const Error& refusal) {
      if (!runs_.empty()) return false;
      reply().error(refusal.what());
      transaction_.note_refusal();
      busy_ = false;
      command_ = {};
      return true;
    }
  }

  bool batch(const CommandSpec& spec) {
    const bool full =
        keys_in_flight_ + command_.size() > kMostKeysInFlight || runs_.size() >= kMostRunsInFlight;
    if (!runs_.empty() && (spec.operation != operation_ || full)) return false;
    if (!filling_ || filling_->name != command_[1]) {
      submit_run();
      const BindingPtr binding =
          found_ ? std::exchange(found_, nullptr) : peer_.router.names.cached(command_[1]);
      if (!binding || binding->hashing.function == HashFunction::kCustom)
        return find_filter(spec, binding);
      operation_ = spec.operation;
      filling_ = Batch{operation_, binding->name,    binding->hashing,
                       {},         peer_.deadline(), default_for(spec)};
      runs_.emplace_back();
    }
    const Command keys = std::exchange(command_, {}).subspan(2);
    std::vector<Digest>& digests = filling_->digests;
    digests.resize(digests.size() + keys.size());
    hash_keys(keys, filling_->hashing, std::span(digests).last(keys.size()));
    runs_.back().parts.push_back({static_cast<std::uint32_t>(keys.size()), spec.shape});
    keys_in_flight_ += keys.size();
    return true;
  }

  // The keys cannot be hashed without the filter's function and seed. `unusable` may be stale.
  bool find_filter(const CommandSpec& spec, const BindingPtr& unusable) {
    if (!runs_.empty()) return false;
    if (unusable) peer_.router.names.doubt(*unusable);
    busy_ = true;
    const auto found = [&spec](Connection& self, const Result<BindingPtr>& binding) {
      self.busy_ = false;
      if (binding.ok() && (*binding)->hashing.function != HashFunction::kCustom)
        return void(self.found_ = *binding);
      const std::vector failed(std::exchange(self.command_, {}).size() - 2, Answer::kFailed);
      self.reply().answers(failed,
                           binding.ok() ? needs_custom_hash((*binding)->hashing) : binding.error(),
                           spec.shape);
    };
    peer_.router.names.find(std::string(command_[1]), default_for(spec), peer_.deadline(),
                            resume(found));
    return true;
  }

  void submit_run() {
    if (!filling_) return;
    peer_.router.keys.submit(*std::exchange(filling_, std::nullopt),
                             resume([&run = runs_.back()](Connection& self, Answers answers) {
                               run.answers = std::move(answers);
                               self.reply_to_runs();
                             }));
  }

  void reply_to_runs() {
    Reply out = reply();
    for (; !runs_.empty() && runs_.front().answers; runs_.pop_front()) {
      const Run& run = runs_.front();
      std::span<const Answer> keys = run.answers->keys;
      keys_in_flight_ -= keys.size();
      for (const auto [count, shape] : run.parts) {
        out.answers(keys.first(count), run.answers->error, shape);
        keys = keys.subspan(count);
      }
    }
  }

  void run_alone(const CommandSpec& spec) {
    busy_ = true;
    spec.run(peer_, command_, resume([&spec](Connection& self, const auto& write) {
               Reply out = self.reply();
               write(out);
               self.busy_ = false;
               self.ending_ |= spec.kind == CommandSpec::Kind::kClosing;
               self.command_ = {};
             }));
  }

  void read() {
    if (reading_) return;
    const std::span<char> space = parser_.space();
    reading_ = true;
    stream_->read_some(space, [this](std::size_t size) {
      reading_ = false;
      parser_.commit(size);
      if (size == 0) last_words_.emplace();
      pump();
    });
  }

  void write() {
    if (!sending_.empty() || closed_) return;
    if (output_.empty()) {
      if (ending_) close();
      return;
    }
    if (sending_.capacity() > kKeptOutputBytes) sending_.shrink_to_fit();
    sending_.swap(output_);
    stream_->write(sending_, [this](bool written) {
      sending_.clear();
      written ? pump() : close();
    });
  }

  void close() {
    ending_ = closed_ = true;
    close_();
  }

  Reply reply() { return {output_, peer_.protocol}; }

  static const FilterSpec* default_for(const CommandSpec& spec) {
    return spec.operation == Operation::kAdd ? &resp::kDefaultFilter : nullptr;
  }

  resp::Peer peer_;
  resp::Transaction transaction_;
  const net::ConnectionSet::Close close_;
  resp::Parser parser_;
  Command command_;               // parsed, and not yet taken up or finished
  BindingPtr found_;              // for command_
  std::optional<Batch> filling_;  // of the last run
  std::deque<Run> runs_;
  Operation operation_{};  // of all the runs
  std::size_t keys_in_flight_ = 0;
  std::string output_;
  std::string sending_;
  std::optional<std::string> last_words_;  // set once no further command can be read
  bool pumping_ = false;
  bool reading_ = false;
  bool busy_ = false;    // command_ is waiting for the router
  bool ending_ = false;  // close once the output is sent
  bool closed_ = false;
  std::shared_ptr<net::Stream> stream_;
};

}  // namespace

std::unique_ptr<net::Server> serve_resp(Router& router) {
  return std::make_unique<net::ConnectionSet>(
      router.scheduler, [&router](std::shared_ptr<net::Stream> stream, const auto& close) {
        auto connection = std::make_shared<Connection>(router, std::move(stream), close);
        connection->pump();
        return connection;
      });
}

}  // namespace bloomgrid::router
