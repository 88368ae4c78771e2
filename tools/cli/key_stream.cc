#include "tools/cli/key_stream.h"

#include <array>
#include <atomic>
#include <csignal>

#include "tools/cli/progress.h"

namespace bloomgrid::tools {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kBatchesInFlight = 8;
// How long to wait for input: briefly while answers are due, or else until it is time to look for
// a signal.
constexpr auto kBusyPatience = 1ms;
constexpr auto kIdlePatience = 100ms;

std::atomic<bool> interrupted = false;

// The first signal lets the batches in flight finish: their keys are being recorded, and `dedupe`
// would never again see them as new. A second signal ends the process at once.
void defer(int signal_number) {
  struct sigaction action {};
  sigaction(signal_number, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(signal_number, &action, nullptr);
}

class Pipeline {
 public:
  explicit Pipeline(const KeyStream& stream) : stream_(stream), progress_(stream.show_progress) {}

  StreamOutcome run(KeyReader& reader) {
    while (!error_ && !reader.ended()) {
      const bool input_flows = send_next(reader);
      if (in_flight() == slots_.size() || (!input_flows && in_flight() > 0)) receive_oldest();
      while (in_flight() > 0 && oldest().answers.wait_for(0s) == std::future_status::ready) {
        receive_oldest();
      }
      if (interrupted && !error_) error_.emplace(ErrorCode::kUnavailable, "interrupted");
    }
    while (in_flight() > 0) receive_oldest();
    return {.elapsed = progress_.elapsed(), .error = error_};
  }

 private:
  struct Slot {
    KeyBatch batch;
    std::future<Answers> answers;
    std::optional<double> progress;
  };

  [[nodiscard]] std::size_t in_flight() const { return sent_ - received_; }
  Slot& oldest() { return slots_[received_ % slots_.size()]; }

  // False if no key was there to send.
  bool send_next(KeyReader& reader) {
    Slot& slot = slots_[sent_ % slots_.size()];
    try {
      reader.read(slot.batch, in_flight() > 0 ? kBusyPatience : kIdlePatience);
    } catch (const Error& error) {
      error_ = error;
      return false;
    }
    if (slot.batch.keys.empty()) return false;
    slot.answers = stream_.send(slot.batch.keys);
    slot.progress = reader.progress();
    ++sent_;
    return true;
  }

  void receive_oldest() {
    Slot& slot = oldest();
    ++received_;
    const Answers answers = slot.answers.get();
    if (!error_) error_ = answers.error;
    stream_.receive(slot.batch.keys, answers.keys);
    keys_ += answers.keys.size();
    progress_.update(keys_, slot.progress);
  }

  const KeyStream& stream_;
  Progress progress_;
  std::array<Slot, kBatchesInFlight> slots_;
  std::size_t sent_ = 0;
  std::size_t received_ = 0;
  std::uint64_t keys_ = 0;
  std::optional<Error> error_;
};

}  // namespace

StreamOutcome stream_keys(const KeyStream& stream, KeyReader& reader) {
  defer(SIGINT);
  defer(SIGTERM);
  return Pipeline(stream).run(reader);
}

StreamOutcome stream_keys(const KeyStream& stream, const std::vector<std::string>& keys) {
  const auto start = std::chrono::steady_clock::now();
  const std::vector<std::string_view> views(keys.begin(), keys.end());
  const Answers answers = stream.send(views).get();
  stream.receive(views, answers.keys);
  return {.elapsed = std::chrono::steady_clock::now() - start, .error = answers.error};
}

}  // namespace bloomgrid::tools
