#include "common/net/kj_stream.h"

#include <cstring>
#include <utility>

namespace bloomgrid::net {
namespace {

constexpr std::size_t kInputBytes = std::size_t{128} << 10;
constexpr std::size_t kMostQueuedBytes = std::size_t{1} << 20;
// A client follows each reply with a notice that it is finished with it. That is smaller than any
// call and nobody waits for it, so it goes with the next call and saves both ends a system call.
constexpr std::size_t kNoticeBytes = 64;
constexpr auto kNoticeDelay = std::chrono::seconds(1);

}  // namespace

KjStream::KjStream(Scheduler& scheduler, Side side)
    : scheduler_(scheduler), side_(side), input_(kInputBytes) {}

KjStream::~KjStream() noexcept = default;

void KjStream::attach(std::shared_ptr<Stream> stream) {
  stream_ = std::move(stream);
  flush();
  receive();
}

kj::Promise<std::size_t> KjStream::tryRead(void* buffer, std::size_t min_bytes,
                                           std::size_t max_bytes) {
  read_ = {.buffer = static_cast<char*>(buffer), .min_bytes = min_bytes, .max_bytes = max_bytes};
  if (fill_read()) return read_.filled;
  auto pair = kj::newPromiseAndFulfiller<std::size_t>();
  read_.waiter = kj::mv(pair.fulfiller);
  receive();
  return kj::mv(pair.promise);
}

// True once the read can finish.
bool KjStream::fill_read() {
  const std::size_t size = std::min(unread_.size(), read_.max_bytes - read_.filled);
  if (size > 0) std::memcpy(read_.buffer + read_.filled, unread_.data(), size);
  unread_ = unread_.subspan(size);
  read_.filled += size;
  return read_.filled >= read_.min_bytes || ended_;
}

// The socket only ever reads into our own buffer: a cancelled read's buffer may be gone.
void KjStream::receive() {
  const auto wanted = [this] { return read_.waiter.get() != nullptr && read_.waiter->isWaiting(); };
  if (!stream_ || receiving_ || !wanted() || (side_ == Side::kServer && backed_up())) return;
  receiving_ = true;
  stream_->read_some(input_, [this, wanted](std::size_t size) {
    receiving_ = false;
    ended_ = size == 0;
    unread_ = std::span(input_).first(size);
    if (wanted() && fill_read()) read_.waiter->fulfill(kj::cp(read_.filled));
    receive();
  });
}

kj::Promise<void> KjStream::write(const void* buffer, std::size_t size) {
  const kj::ArrayPtr<const kj::byte> piece(static_cast<const kj::byte*>(buffer), size);
  return write(kj::arrayPtr(&piece, 1));
}

kj::Promise<void> KjStream::write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) {
  for (const auto piece : pieces) queued_.append(piece.asChars().begin(), piece.size());
  if (side_ == Side::kClient && queued_.size() <= kNoticeBytes) {
    flush_eventually();
  } else {
    flush_soon();
  }
  if (!backed_up()) return kj::READY_NOW;
  auto pair = kj::newPromiseAndFulfiller<void>();
  room_to_write_ = kj::mv(pair.fulfiller);
  return kj::mv(pair.promise);
}

void KjStream::flush_soon() {
  if (flushing_ || !stream_) return;
  flushing_ = true;
  scheduler_.post([self = std::weak_ptr(self_)] {
    if (const auto alive = self.lock()) (*alive)->flush();
  });
}

void KjStream::flush_eventually() {
  if (std::exchange(flush_timer_set_, true)) return;
  scheduler_.after(kNoticeDelay, [self = std::weak_ptr(self_)] {
    const auto alive = self.lock();
    if (!alive) return;
    (*alive)->flush_timer_set_ = false;
    (*alive)->flush_soon();
  });
}

void KjStream::flush() {
  flushing_ = !queued_.empty();
  if (!flushing_) return;
  sending_.clear();
  sending_.swap(queued_);
  if (room_to_write_.get() != nullptr) room_to_write_->fulfill();
  // A lost connection is reported by the read that it also ends.
  stream_->write(sending_, [this](bool) { flush(); });
  receive();
}

bool KjStream::backed_up() const { return queued_.size() > kMostQueuedBytes; }

}  // namespace bloomgrid::net
