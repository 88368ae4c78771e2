#include "common/net/tcp.h"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "common/net/ledger.h"

namespace bloomgrid::net {
namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

namespace {

using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;

constexpr auto kConnectTimeout = std::chrono::seconds(3);
// Out of descriptors, accept() fails at once until a connection closes.
constexpr auto kAcceptRetry = std::chrono::milliseconds(50);

class TcpStream final : public Stream, public std::enable_shared_from_this<TcpStream> {
 public:
  explicit TcpStream(Socket socket) : socket_(std::move(socket)) {
    error_code already_closed;
    socket_.set_option(tcp::no_delay(true), already_closed);
    socket_.set_option(asio::socket_base::keep_alive(true), already_closed);
  }

  // Gives an accepted connection to `server`, unless the port is full.
  void enter(Ledger& ledger, Server& server) {
    auto account = ledger.open([this] { return abort(); });
    if (account.ok()) {
      account_ = std::move(*account);
      return server.accept(shared_from_this());
    }
    error_code gone;
    socket_.non_blocking(true, gone);
    socket_.write_some(asio::buffer(server.refusal(account.error())), gone);
  }

  void read_some(std::span<char> buffer, std::function<void(std::size_t)> done) override {
    if (account_) account_->set_reading(true);
    socket_.async_read_some(
        asio::buffer(buffer.data(), buffer.size()),
        [this, self = weak_from_this(), done = std::move(done)](error_code, std::size_t size) {
          if (self.expired()) return;
          if (account_) {
            account_->set_reading(false);
            account_->note_moved(size);
          }
          done(size);
        });
  }

  // Not async_write, which would go on using the socket after the stream is destroyed.
  void write(std::span<const char> bytes, std::function<void(bool)> done) override {
    if (account_) account_->set_writing(true);
    socket_.async_write_some(asio::buffer(bytes.data(), bytes.size()),
                             [this, self = weak_from_this(), bytes, done = std::move(done)](
                                 error_code failure, std::size_t size) mutable {
                               if (self.expired()) return;
                               if (account_) account_->set_writing(false);
                               if (failure || size == bytes.size()) return done(!failure);
                               write(bytes.subspan(size), std::move(done));
                             });
  }

  void hold(std::size_t bytes) override {
    if (account_) account_->hold(bytes);
  }

  void set_working(bool working) override {
    if (account_) account_->set_working(working);
  }

 private:
  // The kernel drops what it has yet to send, rather than keep it for a peer that does not read.
  std::string abort() {
    error_code already_closed;
    const tcp::endpoint peer = socket_.remote_endpoint(already_closed);
    int unsent = 0;
    ioctl(socket_.native_handle(), TIOCOUTQ, &unsent);
    socket_.set_option(asio::socket_base::linger(unsent > 0, 0), already_closed);
    socket_.close(already_closed);
    return Address{peer.address().to_string(), peer.port()}.text();
  }

  Socket socket_;
  std::shared_ptr<Account> account_;  // of an accepted connection
};

struct Dial : std::enable_shared_from_this<Dial> {
  Dial(Loop& on, Address to, Callback<std::shared_ptr<Stream>> callback)
      : loop(on), address(std::move(to)), done(std::move(callback)) {}

  void start() {
    timer = loop.after(kConnectTimeout,
                       [self = shared_from_this()] { self->finish(asio::error::timed_out); });
    resolver.async_resolve(
        address.host, std::to_string(address.port),
        [self = shared_from_this()](error_code failure, const tcp::resolver::results_type& found) {
          if (failure || !self->done) return self->finish(failure);
          asio::async_connect(
              self->socket, found,
              [self](error_code refused, const tcp::endpoint&) { self->finish(refused); });
        });
  }

  void finish(error_code failure) {
    if (!done) return;
    loop.cancel(timer);
    const auto callback = std::exchange(done, nullptr);
    if (!failure) return callback({std::make_shared<TcpStream>(std::move(socket))});
    socket.close();
    callback(Error(ErrorCode::kUnreachable,
                   fmt::format("cannot connect to {}: {}", address.text(), failure.message())));
  }

  Loop& loop;
  Address address;
  Callback<std::shared_ptr<Stream>> done;
  tcp::resolver resolver{loop.context()};
  Socket socket{loop.context()};
  Scheduler::TimerId timer;
};

}  // namespace

void connect(Loop& loop, const Address& address, Callback<std::shared_ptr<Stream>> done) {
  std::make_shared<Dial>(loop, address, std::move(done))->start();
}

struct Listener::State : std::enable_shared_from_this<State> {
  explicit State(Loop& on) : loop(on) {}

  void accept_next() {
    const std::size_t turn = accepted++ % takers.size();
    acceptor.async_accept(takers[turn].loop->context(), [self = weak_from_this(), turn](
                                                            error_code failure, Socket socket) {
      const auto state = self.lock();
      if (!state) return;
      if (failure) {
        state->loop.after(kAcceptRetry, [self] {
          if (const auto later = self.lock()) later->accept_next();
        });
        return;
      }
      const Taker& taker = state->takers[turn];
      taker.loop->post([server = taker.server, ledger = state->ledgers[turn],
                        stream = std::make_shared<TcpStream>(std::move(socket))]() mutable {
        std::exchange(stream, nullptr)->enter(*ledger, *server);
      });
      state->accept_next();
    });
  }

  Loop& loop;
  tcp::acceptor acceptor{loop.context()};
  Address address;
  std::shared_ptr<Port> port = std::make_shared<Port>();
  std::vector<Taker> takers;
  std::vector<std::shared_ptr<Ledger>> ledgers;  // one for each taker
  std::size_t accepted = 0;
};

Listener::Listener(Loop& loop, const Address& address, std::shared_ptr<Budget> budget)
    : state_(std::make_shared<State>(loop)) {
  state_->port->budget =
      budget ? std::move(budget) : std::make_shared<Budget>(BudgetOptions(), nullptr);
  try {
    tcp::resolver resolver(loop.context());
    const tcp::endpoint endpoint =
        *resolver.resolve(address.host, std::to_string(address.port)).begin();
    state_->acceptor = tcp::acceptor(loop.context(), endpoint);
    state_->address = {address.host, state_->acceptor.local_endpoint().port()};
    state_->port->number = state_->address.port;
  } catch (const boost::system::system_error& failure) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("cannot listen on {}: {}", address.text(), failure.code().message()));
  }
}

Listener::~Listener() = default;

const Address& Listener::address() const { return state_->address; }

void Listener::start(std::vector<Taker> takers) {
  state_->takers = std::move(takers);
  for (const Taker& taker : state_->takers) {
    state_->ledgers.push_back(std::make_shared<Ledger>(*taker.loop, state_->port));
  }
  state_->accept_next();
}

}  // namespace bloomgrid::net
