#include "common/net/rpc_server.h"

#include <capnp/rpc-twoparty.h>
#include <capnp/rpc.capnp.h>
#include <capnp/serialize.h>

#include "common/net/connection_set.h"
#include "common/net/kj_stream.h"

namespace bloomgrid::net {
namespace {

// Past this many bytes of unanswered calls, a connection is not read.
constexpr std::size_t kMostCallBytes = std::size_t{16} << 20;

// The library will not send a message that is larger than it would take. What is taken is for
// KjStream to say.
capnp::ReaderOptions allowing_large_replies() {
  capnp::ReaderOptions options;
  options.traversalLimitInWords = KjStream::kMostReplyBytes / sizeof(capnp::word);
  return options;
}

class Connection {
 public:
  Connection(Scheduler& scheduler, std::shared_ptr<Stream> stream,
             capnp::Capability::Client bootstrap, const ConnectionSet::Close& close)
      : stream_(scheduler, KjStream::Side::kServer),
        network_(stream_, capnp::rpc::twoparty::Side::SERVER, allowing_large_replies()),
        system_(capnp::makeRpcServer(network_, kj::mv(bootstrap))),
        closing_(network_.onDisconnect().then([close] { close(); }).eagerlyEvaluate(nullptr)) {
    system_.setFlowLimit(kMostCallBytes / sizeof(capnp::word));
    stream_.attach(std::move(stream));
  }

 private:
  KjStream stream_;
  capnp::TwoPartyVatNetwork network_;
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> system_;
  kj::Promise<void> closing_;
};

}  // namespace

std::unique_ptr<Server> serve_rpc(Scheduler& scheduler, capnp::Capability::Client bootstrap) {
  const auto shared = std::make_shared<capnp::Capability::Client>(kj::mv(bootstrap));
  return std::make_unique<ConnectionSet>(
      scheduler,
      [&scheduler, shared](std::shared_ptr<Stream> stream, const auto& close) {
        return std::make_shared<Connection>(scheduler, std::move(stream), *shared, close);
      },
      [](const Error& why) { return rpc_abort(why.what()); });
}

std::string rpc_abort(const char* reason) {
  capnp::MallocMessageBuilder message;
  message.initRoot<capnp::rpc::Message>().initAbort().setReason(reason);
  const kj::Array<capnp::word> words = capnp::messageToFlatArray(message);
  return {words.asChars().begin(), words.asChars().size()};
}

}  // namespace bloomgrid::net
