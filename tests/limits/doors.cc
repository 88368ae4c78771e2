#include "tests/limits/doors.h"

#include <capnp/message.h>
#include <capnp/rpc.capnp.h>
#include <capnp/serialize.h>

#include "schema/login.capnp.h"
#include "schema/router.capnp.h"
#include "tests/support/socket.h"

namespace bloomgrid::test {
namespace {

constexpr std::size_t kKeyBytes = 1000;

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

template <typename Fill>
std::string rpc_message(Fill fill) {
  capnp::MallocMessageBuilder message;
  fill(message.initRoot<capnp::rpc::Message>());
  const auto words = capnp::messageToFlatArray(message);
  return {words.asChars().begin(), words.asChars().size()};
}

// Question 0 is for the bootstrap capability, and 1 logs in.
std::string rpc_greeting() {
  return rpc_message([](auto message) { message.initBootstrap(); }) + rpc_message([](auto message) {
           auto call = message.initCall();
           call.setQuestionId(1);
           call.setInterfaceId(capnp::typeId<wire::Login>());
           call.initTarget().initPromisedAnswer();
         });
}

// A call of Router.list, with a field of `padding` bytes that the server does not know.
std::string rpc_listing(unsigned question, std::size_t padding) {
  constexpr std::uint16_t kListMethod = 6;
  constexpr std::uint16_t kServiceField = 1;
  return rpc_message([&](capnp::rpc::Message::Builder message) {
    auto call = message.initCall();
    call.setQuestionId(question);
    call.setInterfaceId(capnp::typeId<wire::Router>());
    call.setMethodId(kListMethod);
    auto service = call.initTarget().initPromisedAnswer();
    service.setQuestionId(1);
    service.initTransform(1)[0].setGetPointerField(kServiceField);
    auto params = call.initParams().getContent().initAsAnyStruct(1, 1);
    params.as<wire::Router::ListParams>().setTimeoutMillis(100'000);
    params.getPointerSection()[0].initAs<capnp::Data>(static_cast<unsigned>(padding));
  });
}

std::string http_check(std::size_t length) {
  return "POST /v1/filters/probe/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: " +
         std::to_string(length) + "\r\n\r\n";
}

}  // namespace

Door resp_door() {
  return {.name = "Resp",
          .port = &TestServer::resp_port,
          .greeting = "PING\r\n",
          .listings = [](unsigned count) { return repeated("KEYS *\r\n", count); },
          .large =
              [](std::size_t bytes) {
                std::vector<std::string> words = {"BF.MEXISTS", "probe"};
                words.resize(2 + bytes / kKeyBytes, std::string(kKeyBytes, 'k'));
                return resp_command(words);
              },
          .large_reply = ":0\r\n",
          .oversized = "*1\r\n$999999999\r\n",
          .oversized_reply = "at most 1.00 MiB",
          .idle_bytes = 16 << 10};
}

Door rpc_door() {
  return {.name = "Rpc",
          .port = &TestServer::rpc_port,
          .greeting = rpc_greeting(),
          .listings =
              [](unsigned count) {
                std::string calls;
                while (count > 0) calls += rpc_listing(2 + count--, 0);
                return calls;
              },
          .large = [](std::size_t bytes) { return rpc_listing(2, bytes); },
          .large_reply = "probe",
          .oversized = std::string("\0\0\0\0\xff\xff\xff\x0f", 8),
          .oversized_reply = "at most 64.0 MiB",
          .idle_bytes = (CAPNP_VERSION_MAJOR >= 1 ? 34 : 24) << 10};
}

Door http_door() {
  return {.name = "Http",
          .port = &TestServer::http_port,
          .greeting = "GET /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n",
          .listings =
              [](unsigned count) {
                return repeated("GET /v1/filters HTTP/1.1\r\nHost: localhost\r\n\r\n", count);
              },
          .large =
              [](std::size_t bytes) {
                const std::string key = '"' + std::string(kKeyBytes, 'k') + "\",";
                const std::string body = "{\"keys\":[" + repeated(key, bytes / kKeyBytes) + "1]}";
                return http_check(body.size()) + body;
              },
          .large_reply = "answers",
          .oversized = http_check(999'999'999),
          .oversized_reply = " 413 ",
          .idle_bytes = 24 << 10};
}

}  // namespace bloomgrid::test
