// What clients send. The first byte chooses the protocol, and the second the size of the reads.

#include <capnp/serialize.h>

#include "common/net/kj_stream.h"
#include "router/resp/parser.h"
#include "tests/fuzz/fake_wire.h"

namespace bloomgrid::test {
namespace {

std::vector<std::vector<std::string>> parse_resp(Sender sender, bool frugal, bool fold) {
  router::resp::Parser parser;
  std::vector<std::vector<std::string>> commands;
  accepts([&] {
    while (const std::size_t size = sender.fill(parser.space(frugal))) {
      parser.commit(size);
      for (auto words = parser.next(); !words.empty(); words = parser.next()) {
        commands.emplace_back(words.begin(), words.end());
        if (!fold) continue;
        for (const std::string_view last : parser.with_repeats().subspan(words.size())) {
          commands.push_back(commands.back());
          commands.back().back() = last;
        }
      }
    }
  });
  return commands;
}

// Each message must be the one that the library's own reader finds in the same bytes.
void read_rpc_messages(Sender sender) {
  kj::EventLoop loop;
  kj::WaitScope scope(loop);
  FakeLoop wire;
  net::KjStream stream(wire, net::KjStream::Side::kServer);
  stream.attach(std::make_shared<FakeStream>(wire, sender));
  kj::ArrayInputStream reference(kj::arrayPtr(sender.bytes.data(), sender.bytes.size()).asBytes());
  while (true) {
    auto next = stream.tryReadMessage(nullptr, {}, nullptr)
                    .catch_([](kj::Exception&&) -> net::KjStream::Incoming { return nullptr; });
    while (!next.poll(scope)) require(wire.run_next(), "a read never hangs");
    auto outcome = next.wait(scope);
    KJ_IF_MAYBE (found, outcome) {
      capnp::InputStreamMessageReader expected(reference);
      for (unsigned id = 0; id < 512; ++id) {
        require(found->reader->getSegment(id).asBytes() == expected.getSegment(id).asBytes(),
                "a message arrives as it was sent");
      }
    } else {
      return;
    }
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const unsigned protocol = take_byte(input) % 2;
  const Sender sender = Sender::in_pieces(input);
  if (protocol == 1) return read_rpc_messages(sender);
  const auto commands = parse_resp({.bytes = sender.bytes}, false, false);
  require(parse_resp(sender, true, false) == commands,
          "commands do not depend on how the bytes are split");
  require(parse_resp(sender, false, true) == commands, "folding loses and changes no command");
}

}  // namespace bloomgrid::test
