#include "common/net/http_client.h"

#include <deque>
#include <limits>

#include "common/net/http_message.h"
#include "common/net/tls_link.h"
#include "common/net/tls_stream.h"

namespace bloomgrid::net {
namespace {

using Reply = HttpClient::Reply;
using OnBody = decltype(HttpClient::Request::on_body);

constexpr std::size_t kMostConnections = 8;
constexpr std::size_t kMostWaiting = 4096;
constexpr std::uint64_t kMostBodyBytes = std::uint64_t{256} << 20;

// Reads even while idle, so that no request is sent after the server has hung up.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) { read(); }

  [[nodiscard]] bool idle() const { return stream_ && !done_; }

  void exchange(std::string request, OnBody on_body, Callback<Reply> done) {
    parser_.emplace();
    parser_->body_limit(on_body ? std::numeric_limits<std::uint64_t>::max() : kMostBodyBytes);
    on_body_ = std::move(on_body);
    done_ = std::move(done);
    output_ = std::move(request);
    // A failed write shows as the end of the input.
    stream_->write(output_, [this](bool) { output_.clear(); });
  }

 private:
  void read() {
    read_more(*stream_, input_, [this](bool open) {
      const auto self = shared_from_this();
      (open && done_) ? advance() : close("the connection was lost" + likely_cause());
    });
  }

  [[nodiscard]] std::string likely_cause() const {
    if (const auto* secure = dynamic_cast<const TlsStream*>(stream_.get())) {
      return secure->failure() ? ": " + *secure->failure() : "";
    }
    return answered_ ? "" : " before any reply; it may take only https://";
  }

  void advance() {
    if (const auto failure = parse(*parser_, input_)) {
      return close("the reply is not HTTP: " + failure.message());
    }
    answered_ = true;
    auto& message = parser_->get();
    if (on_body_ && !message.body().empty()) on_body_(std::exchange(message.body(), {}));
    if (!parser_->is_done()) return read();
    (message.keep_alive() && output_.empty() && input_.size() == 0) ? read() : stream_.reset();
    std::exchange(done_, nullptr)(Reply{message.result_int(), std::move(message.body())});
  }

  void close(const std::string& cause) {
    stream_.reset();
    if (done_) std::exchange(done_, nullptr)(Error(ErrorCode::kUnavailable, cause));
  }

  boost::beast::flat_buffer input_;
  std::optional<http::response_parser<http::string_body>> parser_;
  std::string output_;  // while it is being written
  bool answered_ = false;
  OnBody on_body_;
  Callback<Reply> done_;
  std::shared_ptr<Stream> stream_;
};

struct Call {
  std::string bytes;
  OnBody on_body;
  Callback<Reply> done;  // null once it has ended
  Scheduler::TimerId timer;
  std::shared_ptr<Connection> connection;  // set once the request may have been sent
};
using CallPtr = std::shared_ptr<Call>;

}  // namespace

class HttpClient::Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(Loop& loop, Address address, Tls tls)
      : loop_(loop), address_(std::move(address)), tls_(std::move(tls)) {}

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] const Tls& tls() const { return tls_; }

  void post(Request request, Callback<Reply> done) {
    const auto call = std::make_shared<Call>(Call{.done = std::move(done)});
    if (waiting_.size() >= kMostWaiting) {
      return loop_.post([pool = weak_from_this(), call] {
        if (!pool.expired()) call->done(Error(ErrorCode::kOverloaded, "too many calls wait"));
      });
    }
    http::request<http::string_body> message(http::verb::post, request.target, 11,
                                             std::move(request.body));
    message.set(http::field::host, address_.text());
    message.set(http::field::content_type, "application/json");
    call->bytes = serialize(message);
    call->on_body = std::move(request.on_body);
    if (request.limit) {
      call->timer = loop_.after(*request.limit, while_alive(call, [this](const CallPtr& late) {
        finish(late, Error(late->connection ? ErrorCode::kUnavailable : ErrorCode::kUnreachable,
                           "no answer in time"));
      }));
    }
    waiting_.push_back(call);
    start_waiting_calls();
  }

  void abandon_calls() {
    for (const auto* calls : {&waiting_, &active_}) {
      for (const CallPtr& call : *calls) {
        loop_.cancel(call->timer);
        call->done = nullptr;
      }
    }
  }

 private:
  // A callback that does nothing once `call` has ended.
  template <typename... Args, typename Step>
  std::function<void(Args...)> while_alive(const CallPtr& call, Step step) {
    return [this, weak = std::weak_ptr(call), step](Args... args) {
      const CallPtr alive = weak.lock();
      if (!alive || !alive->done) return;
      const auto self = shared_from_this();
      step(alive, std::move(args)...);
    };
  }

  void start_waiting_calls() {
    std::erase_if(idle_, [](const auto& connection) { return !connection->idle(); });
    while (!waiting_.empty() && active_.size() < kMostConnections) {
      const CallPtr call = active_.emplace_back(std::move(waiting_.front()));
      waiting_.pop_front();
      if (idle_.empty()) {
        dial(call);
      } else {
        send(call, std::move(idle_.back()));
        idle_.pop_back();
      }
    }
  }

  void dial(const CallPtr& call) {
    using Dialled = Result<std::shared_ptr<Stream>>;
    connect(loop_, address_, tls_,
            while_alive<Dialled>(call, [this](const CallPtr& it, Dialled stream) {
              stream.ok() ? send(it, std::make_shared<Connection>(std::move(*stream)))
                          : finish(it, stream.error());
            }));
  }

  void send(const CallPtr& call, std::shared_ptr<Connection> connection) {
    const auto pass_on = [](const CallPtr& it, std::string_view piece) { it->on_body(piece); };
    const auto end = [this](const CallPtr& it, Result<Reply> reply) {
      finish(it, std::move(reply));
    };
    call->connection = std::move(connection);
    call->connection->exchange(
        std::move(call->bytes),
        call->on_body ? while_alive<std::string_view>(call, pass_on) : nullptr,
        while_alive<Result<Reply>>(call, end));
  }

  void finish(const CallPtr& call, Result<Reply> reply) {
    loop_.cancel(call->timer);
    if (std::erase(active_, call) == 0) std::erase(waiting_, call);
    if (call->connection && call->connection->idle()) idle_.push_back(call->connection);
    call->connection.reset();
    start_waiting_calls();
    std::exchange(call->done, nullptr)(std::move(reply));
  }

  Loop& loop_;
  const Address address_;
  const Tls tls_;
  std::deque<CallPtr> waiting_;
  std::deque<CallPtr> active_;
  std::vector<std::shared_ptr<Connection>> idle_;
};

HttpClient::HttpClient(Loop& loop, Address address, Tls tls)
    : pool_(std::make_shared<Pool>(loop, std::move(address), std::move(tls))) {}

HttpClient::~HttpClient() { pool_->abandon_calls(); }

const Address& HttpClient::address() const { return pool_->address(); }

const Tls& HttpClient::tls() const { return pool_->tls(); }

void HttpClient::post(Request request, Callback<Reply> done) {
  pool_->post(std::move(request), std::move(done));
}

}  // namespace bloomgrid::net
