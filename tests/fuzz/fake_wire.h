#pragma once

#include <deque>

#include "common/base/scheduler.h"
#include "common/net/stream.h"
#include "tests/fuzz/fuzz.h"

namespace bloomgrid::test {

// Hands out its bytes a few at a time, and checks how much room it is offered.
struct Sender {
  // The first byte of `input` chooses how many.
  static Sender in_pieces(std::string_view input) {
    const std::size_t root = take_byte(input);
    return {.bytes = input, .piece = 1 + root * root};
  }

  std::size_t fill(std::span<char> room) {
    require(!room.empty(), "there is room to read into");
    require(room.size() <= 2 * sent + (std::size_t{64} << 10),
            "memory is taken only for bytes that have arrived");
    const std::size_t size = bytes.copy(room.data(), std::min(room.size(), piece), sent);
    sent += size;
    return size;
  }

  std::string_view bytes;
  std::size_t piece = SIZE_MAX;
  std::size_t sent = 0;
};

// Time stands still on it.
class FakeLoop final : public Scheduler {
 public:
  bool run_next() {
    if (tasks_.empty()) return false;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
    return true;
  }

  void post(Task task) override { tasks_.push_back(std::move(task)); }
  [[nodiscard]] Instant now() const override { return {}; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  TimerId after(Duration /*delay*/, Task /*task*/) override { return {}; }
  void cancel(TimerId /*timer*/) override {}
  [[nodiscard]] std::uint64_t random() override { return 0; }

 private:
  std::deque<Task> tasks_;
};

// A connection from `sender`, who takes every reply.
class FakeStream final : public net::Stream, public std::enable_shared_from_this<FakeStream> {
 public:
  FakeStream(FakeLoop& loop, Sender sender) : loop_(loop), sender_(sender) {}

  void read_some(std::span<char> buffer, std::function<void(std::size_t)> done) override {
    loop_.post([self = weak_from_this(), this, buffer, done] {
      if (!self.expired()) done(sender_.fill(buffer));
    });
  }
  void write(std::span<const char> /*bytes*/, std::function<void(bool)> done) override {
    loop_.post([self = weak_from_this(), done] {
      if (!self.expired()) done(true);
    });
  }
  void hold(std::size_t /*bytes*/) override {}
  void set_working(bool /*working*/) override {}

 private:
  FakeLoop& loop_;
  Sender sender_;
};

}  // namespace bloomgrid::test
