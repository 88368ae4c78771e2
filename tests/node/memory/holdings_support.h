#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "node/memory/holdings.h"

namespace bloomgrid::test {

// Opens every partition of a filter with an error rate of 1%.
node::OpenPartitions whole_filter(FilterId filter, std::uint64_t capacity,
                                  std::uint32_t partitions = 1);

// The same digests for the same seed.
std::vector<Digest> random_keys(std::uint64_t seed, std::size_t count);

node::AddKeys add_keys(node::Holdings& holdings, FilterId filter, std::vector<Digest> keys);

// Equal for holdings with the same roles, filters, layers, counts and bits.
std::size_t fingerprint(const node::Holdings& holdings);

// "kDamaged: <message>", and likewise for the other errors of a node; "no error" if there is none.
std::string error_of(const std::function<void()>& work);

}  // namespace bloomgrid::test
