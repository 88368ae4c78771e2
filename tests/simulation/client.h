#pragma once

#include "tests/simulation/grid.h"

namespace bloomgrid::sim {

// Tiny, so that it soon grows; strict, so that no false positive hides a lost key.
inline constexpr FilterSpec kSmallFilter{4, 1e-9, Layout::kClassic, 4, 3};
inline constexpr FilterSpec kOversizedFilter{4'000'000, 0.01, Layout::kClassic, 4, 2};

// Makes calls, and shows the oracle each one. The machine called must be running; a call whose
// machine crashes never ends.
class Client {
 public:
  using Done = std::function<void(const Answers&)>;

  explicit Client(Grid& grid) : grid_(grid) {}

  // Keys that have never been used.
  Keys fresh_keys(int count);

  void add(Party router, const std::string& name, const Keys& keys, Done done);
  void look_up(Party router, const std::string& name, const Keys& keys, Done done);
  // As a router with any map, and `filter` for the name, might.
  void add_at_node(Party node, const std::string& name, Known filter, const Keys& keys, Done done);

  // Calls with one `request` are retries of each other.
  void create(Party router, const std::string& name, std::uint64_t request, const FilterSpec& spec,
              Callback<Ok> done);
  void clear(Party router, const std::string& name, Callback<Ok> done);
  void drop(Party router, const std::string& name, Callback<Ok> done);
  void rename(Party router, const std::string& from, const std::string& to, Callback<Ok> done);
  void copy(Party router, const std::string& from, const std::string& to, const Callback<Ok>& done);

  Duration timeout = 10s;

 private:
  void submit(Party router, router::Operation operation, const Oracle::Call& call, Done done);
  void retire(Party router, const std::string& name, decltype(&router::Names::clear) how,
              Callback<Ok> done);
  void acknowledge(const Oracle::Call& call, const Answers& answers);
  void trace(Party party, std::string_view verb, const Oracle::Call& call,
             const Answers& answers) const;

  Grid& grid_;
  std::uint64_t keys_made_ = 0;
};

}  // namespace bloomgrid::sim
