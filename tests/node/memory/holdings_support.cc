#include "tests/node/memory/holdings_support.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <string_view>

namespace bloomgrid::test {
namespace {

std::string describe(const PartitionedFilter& bits) {
  std::string text;
  for (std::uint32_t partition = 0; partition < bits.plan().spec.partitions; ++partition) {
    for (std::uint32_t layer = 0; layer < bits.layers(partition); ++layer) {
      text += fmt::format(" {}/{}={}:", partition, layer, bits.count(partition, layer));
      for (std::uint64_t index = 0; index < page_count(bits.shape(layer)); ++index) {
        const auto page = bits.page({partition, layer, index});
        text.append(reinterpret_cast<const char*>(page.data()), page.size());
      }
    }
  }
  return text;
}

}  // namespace

node::OpenPartitions whole_filter(FilterId filter, std::uint64_t capacity,
                                  std::uint32_t partitions) {
  node::OpenPartitions change{
      filter, plan_filter({.capacity = capacity, .error_rate = 0.01, .partitions = partitions}),
      std::vector<std::uint32_t>(partitions)};
  std::iota(change.partitions.begin(), change.partitions.end(), 0);
  return change;
}

std::vector<Digest> random_keys(std::uint64_t seed, std::size_t count) {
  std::vector<Digest> keys(count);
  std::ranges::generate(keys, std::mt19937_64(seed));
  return keys;
}

node::AddKeys add_keys(node::Holdings& holdings, FilterId filter, std::vector<Digest> keys) {
  node::AddKeys change{filter, std::move(keys)};
  holdings.add(*holdings.find(filter), change);
  return change;
}

std::size_t fingerprint(const node::Holdings& holdings) {
  const std::hash<std::string> hash;
  std::size_t sum = hash(holdings.roles());
  for (const auto& filter : holdings.all()) {
    sum += hash(std::to_string(raw(filter->id)) + describe(filter->bits));
  }
  return sum;
}

std::string error_of(const std::function<void()>& work) {
  const std::map<ErrorCode, std::string_view> names{
      {ErrorCode::kInvalid, "kInvalid"},       {ErrorCode::kUnavailable, "kUnavailable"},
      {ErrorCode::kOverloaded, "kOverloaded"}, {ErrorCode::kNoMemory, "kNoMemory"},
      {ErrorCode::kStorage, "kStorage"},       {ErrorCode::kDamaged, "kDamaged"}};
  try {
    work();
    return "no error";
  } catch (const Error& error) {
    return fmt::format("{}: {}", names.at(error.code()), error.what());
  }
}

}  // namespace bloomgrid::test
