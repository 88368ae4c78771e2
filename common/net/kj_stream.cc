#include "common/net/kj_stream.h"

#include <bloomgrid/limits.h>
#include <capnp/rpc.capnp.h>
#include <capnp/serialize.h>

#include <cstring>
#include <utility>

#include "common/base/units.h"

namespace bloomgrid::net {
namespace {

constexpr std::size_t kWordBytes = sizeof(capnp::word);
constexpr std::size_t kBusyInputBytes = std::size_t{128} << 10;
constexpr std::size_t kMostQueuedBytes = std::size_t{1} << 20;
constexpr std::size_t kMostGuestBytes = std::size_t{16} << 10;
// As in the library, which does not count their table towards a message's size.
constexpr std::uint32_t kMostSegments = 511;
constexpr std::size_t kMostTableBytes = std::size_t{kMostSegments + 1} * 4;
// Roughly what the library and a handler keep for a call, beside its message. From 1.0 on, each of
// the dozen chains of promises behind a call has an arena of 1 KiB.
constexpr std::size_t kBytesPerOpenMessage = std::size_t{CAPNP_VERSION_MAJOR >= 1 ? 14 : 2} << 10;
// The library remembers a call until the client finishes it. An idle client may leave a few.
constexpr std::int64_t kFreeUnfinishedCalls = 1024;
constexpr std::size_t kBytesPerUnfinishedCall = 256;
// A client follows each reply with a notice that it is finished with it. That is smaller than any
// call and nobody waits for it, so it goes with the next call and saves both ends a system call.
constexpr std::size_t kNoticeBytes = 64;
constexpr auto kNoticeDelay = std::chrono::seconds(1);

// The library sends the peer its description.
kj::Exception refusal(const std::string& cause) {
  return {kj::Exception::Type::FAILED, __FILE__, __LINE__, kj::heapString(cause)};
}

// The bootstrap capability comes bare, not in a call's results.
bool grants_capability(KjStream::Segments segments) {
  capnp::SegmentArrayMessageReader reader(segments);
  const auto message = reader.getRoot<capnp::rpc::Message>();
  if (!message.isReturn() || !message.getReturn().isResults()) return false;
  const auto results = message.getReturn().getResults();
  return results.getContent().isStruct() && results.getCapTable().size() > 0;
}

class Appender final : public kj::OutputStream {
 public:
  explicit Appender(std::string& bytes) : bytes_(bytes) {}

  void write(const void* buffer, std::size_t size) override {
    bytes_.append(static_cast<const char*>(buffer), size);
  }

 private:
  std::string& bytes_;
};

}  // namespace

KjStream::KjStream(Scheduler& scheduler, Side side)
    : scheduler_(scheduler), side_(side), guest_(side == Side::kServer) {}

KjStream::~KjStream() noexcept = default;

void KjStream::attach(std::shared_ptr<Stream> stream) {
  stream_ = std::move(stream);
  flush();
}

kj::Promise<KjStream::Incoming> KjStream::tryReadMessage(kj::ArrayPtr<kj::AutoCloseFd> /*fds*/,
                                                         capnp::ReaderOptions /*options*/,
                                                         kj::ArrayPtr<capnp::word> /*scratch*/) {
  auto pair = kj::newPromiseAndFulfiller<Incoming>();
  reader_ = kj::mv(pair.fulfiller);
  serve_reader();
  return kj::mv(pair.promise);
}

void KjStream::serve_reader() {
  if (!stream_) return;
  const bool wanted = reader_.get() != nullptr && reader_->isWaiting();
  if (wanted && !receiving_ && !(side_ == Side::kServer && backed_up())) {
    reader_->rejectIfThrows([this] {
      KJ_IF_MAYBE (words, take_message()) {
        return reader_->fulfill(capnp::MessageReaderAndFds{open_message(kj::mv(*words)), nullptr});
      }
      if (ended_) return reader_->fulfill(nullptr);
      if (guest_ && received_bytes_ > kMostGuestBytes) return refuse_unless_logged_in();
      receive();
    });
  }
  report();
}

kj::Maybe<kj::Array<capnp::word>> KjStream::take_message() {
  const auto arrived = input_.slice(start_ / kWordBytes, end_ / kWordBytes).asConst();
  if (arrived.size() == 0) return nullptr;
  using Count = capnp::_::WireValue<std::uint32_t>;  // of the segments, less one
  if (reinterpret_cast<const Count*>(arrived.begin())->get() >= kMostSegments) {
    throw refusal("this is not Cap'n Proto, or the message has too many segments");
  }
  const std::size_t words = capnp::expectedSizeInWordsFromPrefix(arrived);
  needed_bytes_ = words * kWordBytes;
  const std::size_t most = side_ == Side::kServer ? limits::kRequestBytes : kMostReplyBytes;
  if (needed_bytes_ > most + kMostTableBytes) {
    throw refusal("a message may have at most " + format_bytes(most));
  }
  if (words > arrived.size()) return nullptr;
  if (words == input_.size()) {
    end_ = 0;
    return kj::mv(input_);
  }
  auto copy = kj::heapArray<capnp::word>(words);
  std::memcpy(copy.asBytes().begin(), arrived.begin(), needed_bytes_);
  start_ += needed_bytes_;
  return copy;
}

// The library keeps a call's message until it has answered it.
kj::Own<capnp::MessageReader> KjStream::open_message(kj::Array<capnp::word> words) {
  capnp::ReaderOptions options;
  if (side_ == Side::kClient) options.traversalLimitInWords += words.size();
  auto message = kj::heap<capnp::FlatArrayMessageReader>(words, options);
  const auto root = message->getRoot<capnp::rpc::Message>();
  if (root.isCall() || root.isBootstrap()) ++unfinished_calls_;
  if (root.isFinish()) --unfinished_calls_;
  const std::size_t bytes = words.size() * kWordBytes + kBytesPerOpenMessage;
  open_bytes_ += bytes;
  return message.attach(kj::mv(words), kj::defer([self = std::weak_ptr(self_), bytes] {
                          const auto alive = self.lock();
                          if (!alive) return;
                          (*alive)->open_bytes_ -= bytes;
                          (*alive)->report();
                        }));
}

void KjStream::receive() {
  make_room();
  auto room = input_.asChars().slice(end_, input_.asChars().size());
  receiving_ = true;
  stream_->read_some({room.begin(), room.size()}, [this](std::size_t size) {
    receiving_ = false;
    ended_ = size == 0;
    end_ += size;
    received_bytes_ += size;
    if (end_ >= usual_bytes_) usual_bytes_ = std::min(2 * usual_bytes_, kBusyInputBytes);
    serve_reader();
  });
}

// A large message doubles the buffer as it arrives, and ends up filling it exactly.
void KjStream::make_room() {
  const std::size_t kept = end_ - start_;
  if (kept > 0 && start_ == 0 && end_ < input_.asChars().size()) return;
  const bool frugal = kept == 0 && side_ == Side::kServer && !permit_.allows(usual_bytes_);
  const std::size_t bytes = frugal ? BufferPermit::kSmallBytes
                                   : std::max(usual_bytes_, std::min(2 * kept, needed_bytes_));
  const char* const from = input_.asChars().begin() + start_;
  kj::Array<capnp::word> old;
  if (bytes / kWordBytes != input_.size()) {
    old = std::exchange(input_, kj::heapArray<capnp::word>(bytes / kWordBytes));
  }
  if (kept > 0) std::memmove(input_.asChars().begin(), from, kept);
  start_ = 0;
  end_ = kept;
}

// A call may follow a login without waiting for it, so what has arrived is first worked off.
void KjStream::refuse_unless_logged_in() {
  scheduler_.post([self = std::weak_ptr(self_)] {
    const auto alive = self.lock();
    if (!alive) return;
    KjStream& it = **alive;
    if (!it.guest_) return it.serve_reader();
    it.reader_->reject(refusal("log in before sending more than " + format_bytes(kMostGuestBytes)));
  });
}

// A server's writes never wait, since its replies would then queue in the library, uncounted.
kj::Promise<void> KjStream::writeMessage(kj::ArrayPtr<const int> /*fds*/, Segments segments) {
  Appender appender(queued_);
  capnp::writeMessage(appender, segments);
  if (guest_) guest_ = !grants_capability(segments);
  if (side_ == Side::kClient && queued_.size() <= kNoticeBytes) {
    flush_eventually();
  } else {
    flush_soon();
  }
  report();
  if (side_ == Side::kServer || !backed_up()) return kj::READY_NOW;
  auto pair = kj::newPromiseAndFulfiller<void>();
  room_to_write_ = kj::mv(pair.fulfiller);
  return kj::mv(pair.promise);
}

kj::Promise<void> KjStream::writeMessages(kj::ArrayPtr<Segments> messages) {
  kj::Promise<void> last = kj::READY_NOW;
  for (const Segments segments : messages) last = writeMessage(nullptr, segments);
  return last;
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
  side_ == Side::kServer ? permit_.clear(sending_) : sending_.clear();
  flushing_ = !queued_.empty();
  if (flushing_) {
    sending_.swap(queued_);
    if (room_to_write_.get() != nullptr) room_to_write_->fulfill();
    // A lost connection is reported by the read that it also ends.
    stream_->write(sending_, [this](bool) { flush(); });
  }
  serve_reader();
}

// A guest is never idle: it has the slow-client timeout to log in.
void KjStream::report() {
  if (side_ == Side::kClient || !stream_) return;
  const std::size_t input = end_ == start_ ? 0 : input_.asChars().size();
  const std::size_t unfinished =
      std::max<std::int64_t>(unfinished_calls_ - kFreeUnfinishedCalls, 0);
  stream_->set_working(open_bytes_ > 0);
  stream_->hold((guest_ ? 1 : 0) + input + open_bytes_ + unfinished * kBytesPerUnfinishedCall +
                queued_.size() + sending_.size());
}

bool KjStream::backed_up() const { return queued_.size() > kMostQueuedBytes; }

}  // namespace bloomgrid::net
