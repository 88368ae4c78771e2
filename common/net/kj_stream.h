#pragma once

#include <kj/async-io.h>

#include <memory>
#include <string>
#include <vector>

#include "common/base/scheduler.h"
#include "common/net/stream.h"

namespace bloomgrid::net {

// A Stream as Cap'n Proto wants it. Buffered both ways: the messages of one turn of the loop leave
// in one write, and one read brings in all that have arrived.
class KjStream final : public kj::AsyncIoStream {
 public:
  // A server stops reading calls while its replies are not being taken.
  enum class Side { kClient, kServer };

  // Until attach(), reads wait and writes are buffered.
  KjStream(Scheduler& scheduler, Side side);
  ~KjStream() noexcept;

  void attach(std::shared_ptr<Stream> stream);

  kj::Promise<std::size_t> tryRead(void* buffer, std::size_t min_bytes,
                                   std::size_t max_bytes) override;
  kj::Promise<void> write(const void* buffer, std::size_t size) override;
  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override;
  kj::Promise<void> whenWriteDisconnected() override { return kj::NEVER_DONE; }
  // The owner closes the connection by destroying this.
  void shutdownWrite() override {}

 private:
  struct Read {
    char* buffer = nullptr;
    std::size_t min_bytes = 0;
    std::size_t max_bytes = 0;
    std::size_t filled = 0;
    kj::Own<kj::PromiseFulfiller<std::size_t>> waiter;
  };

  bool fill_read();
  void receive();
  void flush_soon();
  void flush_eventually();
  void flush();
  [[nodiscard]] bool backed_up() const;

  Scheduler& scheduler_;
  const Side side_;
  std::vector<char> input_;
  std::span<const char> unread_;
  Read read_;
  bool receiving_ = false;
  bool ended_ = false;
  std::string queued_;
  std::string sending_;
  bool flushing_ = false;
  bool flush_timer_set_ = false;
  kj::Own<kj::PromiseFulfiller<void>> room_to_write_;
  std::shared_ptr<Stream> stream_;
  std::shared_ptr<KjStream*> self_ = std::make_shared<KjStream*>(this);  // expires with this
};

}  // namespace bloomgrid::net
