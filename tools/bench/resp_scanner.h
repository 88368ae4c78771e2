#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bloomgrid::bench {

// Picks the 0s and 1s out of one connection's RESP replies, however they are cut or grouped.
class RespScanner {
 public:
  // Replaces `answers` with those that `bytes` complete; "+OK" counts as a 1. Throws at an error
  // reply, and at any other that no Bloom filter command gives.
  void scan(std::string_view bytes, std::vector<std::uint8_t>& answers);

 private:
  std::string line_;  // the start of a line whose end has not come
};

}  // namespace bloomgrid::bench
