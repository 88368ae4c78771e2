#include "common/net/loop.h"

#include <kj/async.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <ctime>
#include <future>
#include <map>
#include <random>
#include <thread>

#include "common/base/time_of_day.h"

namespace bloomgrid::net {
namespace asio = boost::asio;
namespace {

// Has Asio run the KJ loop whenever that has events. Nothing ever blocks on the KJ side.
class AsioEventPort final : public kj::EventPort {
 public:
  explicit AsioEventPort(asio::io_context& context) : context_(context) {}

  bool wait() override { std::terminate(); }
  bool poll() override { return false; }
  void setRunnable(bool runnable) override {
    if (runnable) asio::post(context_, [this] { loop_.run(); });
  }

 private:
  asio::io_context& context_;
  kj::EventLoop loop_{*this};
  kj::WaitScope scope_{loop_};
};

Instant boot_time() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return Instant(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
}

}  // namespace

// Timers share one alarm that is only ever moved earlier, so a timeout that is set and cancelled
// costs no system call.
struct Loop::State {
  void run() {
    const AsioEventPort port(context);
    const auto busy = asio::make_work_guard(context);
    context.run();
  }

  void set_alarm() {
    if (timers.empty() || timers.begin()->first.first >= alarm_time) return;
    alarm_time = timers.begin()->first.first;
    alarm.expires_after(alarm_time - boot_time());
    alarm.async_wait([this](boost::system::error_code moved) {
      if (!moved) run_due_timers();
    });
  }

  void run_due_timers() {
    const Instant now = boot_time();
    while (!timers.empty() && timers.begin()->first.first <= now) {
      timers.extract(timers.begin()).mapped()();
    }
    alarm_time = Instant::max();
    set_alarm();
  }

  asio::io_context context{1};
  asio::steady_timer alarm{context};
  Instant alarm_time = Instant::max();
  std::map<TimerId, Task> timers;
  std::uint64_t timers_made = 0;
  std::random_device entropy;
  std::thread thread;
};

Loop::Loop() : state_(std::make_unique<State>()) {
  state_->thread = std::thread([state = state_.get()] { state->run(); });
}

Loop::~Loop() {
  state_->context.stop();
  if (state_->thread.joinable()) state_->thread.join();
}

void Loop::run_and_wait(const Task& task) {
  auto packaged = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> finished = packaged->get_future();
  post([packaged] { (*packaged)(); });
  finished.get();
}

void Loop::stop(const Task& teardown) {
  if (!state_->thread.joinable()) return;
  post([this, &teardown] {
    teardown();
    state_->timers.clear();
    state_->context.stop();
  });
  state_->thread.join();
}

bool Loop::is_this_thread() const {
  return state_->context.get_executor().running_in_this_thread();
}

asio::io_context& Loop::context() { return state_->context; }

void Loop::post(Task task) { asio::post(state_->context, std::move(task)); }

Instant Loop::now() const { return boot_time(); }

WallTime Loop::wall_time() const { return time_of_day(); }

Scheduler::TimerId Loop::after(Duration delay, Task task) {
  const TimerId timer{now() + delay, ++state_->timers_made};
  state_->timers.emplace(timer, std::move(task));
  state_->set_alarm();
  return timer;
}

void Loop::cancel(TimerId timer) { state_->timers.erase(timer); }

std::uint64_t Loop::random() {
  return std::uniform_int_distribution<std::uint64_t>()(state_->entropy);
}

}  // namespace bloomgrid::net
