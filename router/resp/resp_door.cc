#include "router/resp/resp_door.h"

#include <bloomgrid/limits.h>

#include <deque>

#include "common/net/buffer_permit.h"
#include "common/net/connection_set.h"
#include "router/resp/key_window.h"
#include "router/resp/transaction.h"

namespace bloomgrid::router {
namespace {

using resp::Command;
using resp::CommandSpec;
using resp::Reply;

// Many clients write a whole pipeline before they read, so this is generous.
constexpr std::size_t kMostOutputBytes = std::size_t{64} << 20;
// Of a command, and of replies, before login.
constexpr std::size_t kMostGuestBytes = std::size_t{16} << 10;
constexpr std::size_t kMostKeysInFlight = std::size_t{256} << 10;
constexpr std::size_t kMostRunsInFlight = 4096;
constexpr std::size_t kFewKeys = 256;
constexpr std::size_t kMostCreatesInFlight = 64;
// Roughly what the router keeps for them.
constexpr std::size_t kBytesPerKey = 32;
constexpr std::size_t kBytesPerRun = 512;

std::atomic<std::uint64_t> connections_made = 0;

template <typename T>
struct ByOperation : std::array<T, 2> {
  T& of(Operation operation) { return (*this)[static_cast<std::size_t>(operation)]; }
};

// Adds and lookups go to the router together, and wait for each other only as KeyWindow says.
// So do creates of different filters. Every other command waits for all before it, and holds up all
// after it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Router& router, const Tokens& tokens, std::shared_ptr<net::Stream> stream,
             net::ConnectionSet::Close close)
      : peer_{.router = router,
              .id = ++connections_made,
              .tokens = &tokens,
              .role = tokens.anonymous()},
        close_(std::move(close)),
        stream_(std::move(stream)) {}

  void pump() {
    if (std::exchange(pumping_, true)) return;
    while (!busy_ && !ending_ &&
           output_.size() < (is_guest() ? kMostGuestBytes : kMostOutputBytes) && step()) {
    }
    submit_run();
    filter_ = nullptr;
    pumping_ = false;
    write();
    stream_->set_working(busy_ || !runs_.empty());
    stream_->hold(held_bytes());
  }

 private:
  // Commands in a row on one filter, which share a batch for each operation; or one create.
  struct Run {
    struct Part {
      std::uint32_t keys;
      Operation operation;
      Reply::Shape shape;
    };
    std::vector<Part> parts;
    ByOperation<Answers> answers;
    int awaited = 1;  // calls; while it is being filled, one stands for them
    std::optional<std::string> creates;
    std::string reply;  // to the create
  };

  // A callback that keeps the connection, and so its command, alive; runs `action`; and goes on.
  template <typename Action>
  auto resume(Action action) {
    return [self = shared_from_this(), action](auto&& value) {
      action(*self, std::forward<decltype(value)>(value));
      self->pump();
    };
  }

  [[nodiscard]] bool is_guest() const { return peer_.role == Role::kNone; }

  // A guest is never idle: it has the slow-client timeout to log in.
  [[nodiscard]] std::size_t held_bytes() const {
    return (is_guest() ? 1 : 0) + parser_.held_bytes() + transaction_.held_bytes() +
           keys_in_flight_ * kBytesPerKey + runs_.size() * kBytesPerRun + output_.size() +
           sending_.size();
  }

  // False if it must wait.
  bool step() {
    try {
      if (command_.empty()) take_command();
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
      if (spec_ == nullptr) spec_ = &resp::find_command(command_);
      const CommandSpec& spec = *spec_;
      if (peer_.role < spec.role) resp::refuse_role(spec, peer_.role);
      const bool transacts = transaction_.takes(spec);
      if (spec.kind == CommandSpec::Kind::kKeys && !transacts) return batch(spec);
      if (spec.kind == CommandSpec::Kind::kCreate && !transacts) return create(spec);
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

  void take_command() {
    spec_ = nullptr;
    command_ = transaction_.next();
    may_repeat_ = command_.empty() && !reading_ && !last_words_;
    if (may_repeat_) command_ = parser_.next();
  }

  bool batch(const CommandSpec& spec) {
    if (std::exchange(may_repeat_, false) && spec.shape == Reply::Shape::kSingle)
      command_ = parser_.with_repeats();
    if (runs_.empty()) {
      window_.clear();
    } else if (runs_.back().creates || keys_in_flight_ + command_.size() > kMostKeysInFlight ||
               runs_.size() >= kMostRunsInFlight) {
      return false;
    }
    if (spec.operation == Operation::kAdd) missing_.reset();
    if (missing_ == command_[1] && runs_.empty()) {
      fail_keys(spec, cluster::no_such_filter(command_[1]));
      return true;
    }
    if (!filter_ || filter_->name != command_[1]) filter_ = peer_.router.names.cached(command_[1]);
    if (!is_usable(filter_)) return find_filter(spec);

    const Command keys = command_.subspan(2);
    digests_.resize(keys.size());
    hash_keys(keys, filter_->hashing, digests_);
    if (!window_.admit(spec.operation, digests_)) return false;
    if (filling_for_ != filter_) {
      submit_run();
      filling_for_ = filter_;
      runs_.emplace_back();
    }
    std::vector<Digest>& batch = filling_.of(spec.operation);
    batch.empty() ? batch.swap(digests_)
                  : void(batch.insert(batch.end(), digests_.begin(), digests_.end()));
    runs_.back().parts.push_back(
        {static_cast<std::uint32_t>(keys.size()), spec.operation, spec.shape});
    keys_in_flight_ += keys.size();
    command_ = {};
    return true;
  }

  bool create(const CommandSpec& spec) {
    const auto must_end_first = [&](const Run& run) {
      return !run.creates || run.creates == command_[1];
    };
    if (runs_.size() >= kMostCreatesInFlight || std::ranges::any_of(runs_, must_end_first))
      return false;
    filter_ = nullptr;
    missing_.reset();
    Run& run = runs_.emplace_back(Run{.creates = std::string(command_[1])});
    try {
      spec.run(peer_, command_, resume([&run](Connection& self, const auto& write) {
                 Reply out(run.reply, self.peer_.protocol);
                 write(out);
                 run.awaited = 0;
                 self.reply_to_runs();
               }));
    } catch (const Error&) {
      runs_.pop_back();
      throw;
    }
    command_ = {};
    return true;
  }

  static bool is_usable(const BindingPtr& filter) {
    return filter && filter->hashing.function != HashFunction::kCustom;
  }

  // The keys cannot be hashed without the filter's function and seed.
  bool find_filter(const CommandSpec& spec) {
    if (!runs_.empty()) return false;
    if (filter_) peer_.router.names.doubt(*std::exchange(filter_, nullptr));
    busy_ = true;
    const auto found = [&spec](Connection& self, const Result<BindingPtr>& filter) {
      self.busy_ = false;
      if (filter.ok() && is_usable(*filter)) return void(self.filter_ = *filter);
      if (filter.is(ErrorCode::kNotFound)) self.missing_ = self.command_[1];
      self.fail_keys(spec, filter.ok() ? needs_custom_hash((*filter)->hashing) : filter.error());
    };
    peer_.router.names.find(std::string(command_[1]), default_for(spec.operation), peer_.deadline(),
                            resume(found));
    return true;
  }

  void fail_keys(const CommandSpec& spec, const Error& error) {
    const std::vector failed(std::exchange(command_, {}).size() - 2, Answer::kFailed);
    reply().answers(failed, error, spec.shape);
  }

  void submit_run() {
    const BindingPtr filter = std::move(filling_for_);
    if (!filter) return;
    Run& run = runs_.back();
    run.awaited = 0;
    for (const Operation operation : {Operation::kLookup, Operation::kAdd}) {
      if (filling_.of(operation).empty()) continue;
      ++run.awaited;
      peer_.router.keys.submit(
          {operation, filter->name, filter->hashing, std::move(filling_.of(operation)),
           peer_.deadline(), default_for(operation)},
          resume([&run, operation](Connection& self, Answers answers) {
            run.answers.of(operation) = std::move(answers);
            --run.awaited;
            self.reply_to_runs();
          }));
    }
  }

  void reply_to_runs() {
    Reply out = reply();
    for (; !runs_.empty() && runs_.front().awaited == 0; runs_.pop_front()) {
      Run& run = runs_.front();
      output_ += run.reply;
      ByOperation<std::size_t> replied{};
      for (const auto [count, operation, shape] : run.parts) {
        const Answers& answers = run.answers.of(operation);
        out.answers(std::span(answers.keys).subspan(replied.of(operation), count), answers.error,
                    shape);
        replied.of(operation) += count;
        keys_in_flight_ -= count;
      }
    }
  }

  void run_alone(const CommandSpec& spec) {
    filter_ = nullptr;
    missing_.reset();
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
    if (reading_ || read_later_) return;
    // A client that has sent little is most likely waiting for the replies, and a read before they
    // are out would be a system call for nothing.
    if (drained_ && !runs_.empty() && keys_in_flight_ <= kFewKeys && parser_.pending_bytes() == 0)
      return;
    if (std::exchange(drained_, false) && !output_.empty()) {
      read_later_ = true;
      return peer_.router.scheduler.post([self = shared_from_this()] {
        self->read_later_ = false;
        self->pump();
      });
    }
    if (is_guest() && parser_.pending_bytes() > kMostGuestBytes) {
      throw Error(ErrorCode::kUnauthenticated, "Authentication required.");
    }
    permit_.clear(digests_);
    const std::span<char> space = parser_.space(!permit_.allows(parser_.usual_bytes()));
    reading_ = true;
    missing_.reset();
    stream_->read_some(space, [this, room = space.size()](std::size_t size) {
      reading_ = false;
      drained_ = size < room;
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
    sending_.swap(output_);
    stream_->write(sending_, [this](bool written) {
      permit_.clear(sending_);
      written ? pump() : close();
    });
  }

  void close() {
    ending_ = closed_ = true;
    close_();
  }

  Reply reply() { return {output_, peer_.protocol}; }

  static const FilterSpec* default_for(Operation operation) {
    return operation == Operation::kAdd ? &resp::kDefaultFilter : nullptr;
  }

  resp::Peer peer_;
  resp::Transaction transaction_;
  const net::ConnectionSet::Close close_;
  net::BufferPermit permit_;
  resp::Parser parser_;
  Command command_;                    // parsed, and not yet taken up or finished
  const CommandSpec* spec_ = nullptr;  // of command_, once it has been looked up
  bool may_repeat_ = false;            // command_ is as the parser has just given it
  BindingPtr filter_;                  // of the last command, for as long as pump() runs
  // A name that was missing after all the commands in the buffer had arrived, and that none of
  // them can have made since.
  std::optional<std::string> missing_;
  std::vector<Digest> digests_;  // of command_
  // Of the last run, until it is submitted.
  BindingPtr filling_for_;
  ByOperation<std::vector<Digest>> filling_;
  std::deque<Run> runs_;
  resp::KeyWindow window_;  // of all the runs
  std::size_t keys_in_flight_ = 0;
  std::string output_;
  std::string sending_;
  std::optional<std::string> last_words_;  // set once no further command can be read
  bool pumping_ = false;
  bool reading_ = false;
  bool drained_ = false;  // the last read took all that had come
  bool read_later_ = false;
  bool busy_ = false;    // command_ is waiting for the router
  bool ending_ = false;  // close once the output is sent
  bool closed_ = false;
  std::shared_ptr<net::Stream> stream_;
};

// Clients know Redis's wording.
std::string refusal(const Error& why) {
  std::string bytes;
  Reply(bytes, resp::Protocol::kResp2)
      .error(std::string("ERR max number of clients reached: ") + why.what());
  return bytes;
}

}  // namespace

std::unique_ptr<net::Server> serve_resp(Router& router, const Tokens& tokens) {
  return std::make_unique<net::ConnectionSet>(
      router.scheduler,
      [&router, &tokens](std::shared_ptr<net::Stream> stream, const auto& close) {
        auto connection = std::make_shared<Connection>(router, tokens, std::move(stream), close);
        connection->pump();
        return connection;
      },
      refusal);
}

}  // namespace bloomgrid::router
