#pragma once

#include <capnp/serialize-async.h>

#include <memory>
#include <string>

#include "common/base/scheduler.h"
#include "common/net/buffer_permit.h"
#include "common/net/stream.h"

namespace bloomgrid::net {

// A Stream as Cap'n Proto wants it. Buffered both ways: the messages of one turn of the loop leave
// in one write, and one read brings in all that have arrived. Unlike the library's own stream, it
// takes memory for a message as the bytes arrive, not as the header declares them.
class KjStream final : public capnp::MessageStream {
 public:
  // A server stops reading calls while its replies are not being taken. It takes only a few bytes
  // from a guest: a client that has yet to log in, which is to have a call return a capability.
  enum class Side { kClient, kServer };

  // A reply may describe every filter, and so be far larger than any request.
  static constexpr std::size_t kMostReplyBytes = std::size_t{1} << 30;

  // Until attach(), reads wait and writes are buffered.
  KjStream(Scheduler& scheduler, Side side);
  ~KjStream() noexcept;

  void attach(std::shared_ptr<Stream> stream);

  using Incoming = kj::Maybe<capnp::MessageReaderAndFds>;
  using Segments = kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>>;

  kj::Promise<Incoming> tryReadMessage(kj::ArrayPtr<kj::AutoCloseFd> fds,
                                       capnp::ReaderOptions options,
                                       kj::ArrayPtr<capnp::word> scratch) override;
  kj::Promise<void> writeMessage(kj::ArrayPtr<const int> fds, Segments segments) override;
  kj::Promise<void> writeMessages(kj::ArrayPtr<Segments> messages) override;
  kj::Maybe<int> getSendBufferSize() override { return nullptr; }
  // The owner closes the connection by destroying this.
  kj::Promise<void> end() override { return kj::READY_NOW; }

 private:
  void serve_reader();
  kj::Maybe<kj::Array<capnp::word>> take_message();
  kj::Own<capnp::MessageReader> open_message(kj::Array<capnp::word> words);
  void receive();
  void make_room();
  void refuse_unless_logged_in();
  void flush_soon();
  void flush_eventually();
  void flush();
  void report();
  [[nodiscard]] bool backed_up() const;

  Scheduler& scheduler_;
  const Side side_;
  BufferPermit permit_;
  bool guest_;

  kj::Own<kj::PromiseFulfiller<Incoming>> reader_;
  kj::Array<capnp::word> input_;
  std::size_t start_ = 0;  // of the next message in input_, in bytes
  std::size_t end_ = 0;
  std::size_t needed_bytes_ = 0;  // by the next message, at least
  std::size_t usual_bytes_ = BufferPermit::kSmallBytes;
  std::size_t received_bytes_ = 0;
  std::size_t open_bytes_ = 0;  // of the messages that are being worked on
  std::int64_t unfinished_calls_ = 0;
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
