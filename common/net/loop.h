#pragma once

#include <memory>

#include "common/base/scheduler.h"

namespace boost::asio {
class io_context;
}

namespace bloomgrid::net {

// A thread that runs an Asio event loop and, inside it, that thread's KJ loop: sockets, timers and
// Cap'n Proto calls meet there with no thread hop.
class Loop final : public Scheduler {
 public:
  Loop();
  ~Loop() override;

  // From another thread: runs `task` on the loop, waits for it, and rethrows what it throws.
  void run_and_wait(const Task& task);
  // From another thread: runs `teardown` as the loop's last task, and waits for the thread to end.
  // Whatever holds a socket or a KJ object must be destroyed there. Later posts are dropped.
  void stop(const Task& teardown);

  [[nodiscard]] bool is_this_thread() const;
  [[nodiscard]] boost::asio::io_context& context();

  void post(Task task) override;
  [[nodiscard]] Instant now() const override;
  [[nodiscard]] WallTime wall_time() const override;
  TimerId after(Duration delay, Task task) override;
  void cancel(TimerId timer) override;
  [[nodiscard]] std::uint64_t random() override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bloomgrid::net
