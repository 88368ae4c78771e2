#pragma once

#include <bloomgrid/filter_spec.h>
#include <bloomgrid/hashing.h>

#include <cstdint>
#include <optional>
#include <string>

namespace bloomgrid {

// A filter's parameters and how full it is.
struct FilterInfo {
  // What takes a pass over the bits to learn.
  struct Estimates {
    double fill_ratio = 0;  // share of all bits that are set
    double count = 0;       // distinct keys
    double error_rate = 0;  // false positive rate now
  };

  std::string name;
  FilterSpec spec;                     // with the partitions that were chosen
  std::uint32_t hashes = 0;            // bits set per key in the first layer
  std::uint32_t layers = 0;            // of the partition that has grown most
  std::uint64_t bits = 0;              // in all layers, of one replica
  std::uint64_t current_capacity = 0;  // spec.capacity, plus the keys that grown layers hold
  std::uint64_t inserted = 0;          // adds that were new
  std::optional<Estimates> estimates;
  // Given up by an operator. Until the filter is cleared, every key in them is "maybe".
  std::uint32_t lost_partitions = 0;
  Hashing hashing;
  std::optional<std::uint64_t> expires_in_millis;
};

}  // namespace bloomgrid
