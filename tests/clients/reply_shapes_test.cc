// The types of RedisBloom's replies, on which clients' decoders depend.

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/socket.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

// Replies are written with a space for each CRLF.
struct Exchange {
  std::string command;
  std::string resp2;
  std::string resp3;  // if it differs
};

const std::vector<Exchange> kScript = {
    {"BF.EXISTS birds owl", ":0", "#f"},
    {"BF.MEXISTS birds owl jay", "*2 :0 :0", "*2 #f #f"},
    {"BF.CARD birds", ":0"},
    {"BF.INFO birds ITEMS", "-ERR not found"},
    {"BF.DEBUG birds", "-ERR not found"},
    {"BF.SCANDUMP birds 0", "-ERR not found"},
    {"TYPE birds", "+none"},
    {"MEMORY USAGE birds", "$-1", "_"},
    {"TTL birds", ":-2"},
    {"EXPIRE birds 60", ":0"},
    {"RENAME birds fowl", "-ERR no such key"},
    {"BF.RESERVE birds 1e-9 3 NONSCALING", "+OK"},
    {"BF.ADD birds owl", ":1", "#t"},
    {"BF.ADD birds owl", ":0", "#f"},
    {"BF.MADD birds jay owl", "*2 :1 :0", "*2 #t #f"},
    {"BF.INSERT birds ITEMS emu tit owl", "*2 :1 -ERR non scaling filter is full",
     "*2 #t -ERR non scaling filter is full"},
    {"BF.ADD birds tit", "-ERR non scaling filter is full"},
    {"BF.EXISTS birds emu", ":1", "#t"},
    {"BF.CARD birds", ":3"},
    {"BF.INFO birds CAPACITY", "*1 :3", "%1 +Capacity :3"},
    {"BF.INFO birds FILTERS", "*1 :1", "%1 +Number of filters :1"},
    {"BF.INFO birds ITEMS", "*1 :3", "%1 +Number of items inserted :3"},
    {"BF.INFO birds EXPANSION", "*1 $-1", "%1 +Expansion rate _"},
    {"BF.INFO birds SIZE ITEMS", "-ERR wrong number of arguments for 'bf.info' command"},
    {"BF.INSERT fish ERROR 1 ITEMS cod", "-Bad error rate"},
    {"BF.INSERT fish EXPANSION x ITEMS cod", "-Bad expansion"},
    {"BF.INSERT fish SALT ITEMS cod", "-Unknown argument received"},
    {"BF.INSERT fish EXPANSION 3 ITEMS cod", "*1 :1", "*1 #t"},
    {"BF.INFO fish EXPANSION", "*1 :3", "%1 +Expansion rate :3"},
    {"BF.SCANDUMP fish start", "-Second argument must be numeric"},
    {"BF.LOADCHUNK eels start x", "-ERR Second argument must be numeric"},
    {"TYPE fish", "+MBbloom--"},
    {"EXISTS birds fish eels", ":2"},
    {"TTL fish", ":-1"},
    {"EXPIRE fish 600", ":1"},
    {"PERSIST fish", ":1"},
    {"RENAME birds fowl", "+OK"},
    {"EXPIRE fish 0", ":1"},
    {"DBSIZE", ":1"},
    {"DEL fowl fish", ":1"},
};

std::string with_spaces(std::string reply) {
  std::erase(reply, '\r');
  std::ranges::replace(reply, '\n', ' ');
  return reply;
}

TEST(ReplyShapes, AreRedisBloomsInBothProtocols) {
  const TestServer server;
  Socket redis(server.resp_port());
  for (const bool resp3 : {false, true}) {
    ASSERT_EQ(redis.ask({"HELLO", resp3 ? "3" : "2"}).front(), resp3 ? '%' : '*');
    for (const Exchange& it : kScript) {
      redis.send(it.command + "\r\n");
      EXPECT_EQ(with_spaces(redis.read_resp()),
                (resp3 && !it.resp3.empty() ? it.resp3 : it.resp2) + " ")
          << it.command;
    }
  }
}

}  // namespace
}  // namespace bloomgrid::test
