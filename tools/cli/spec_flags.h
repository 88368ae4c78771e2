#pragma once

#include <bloomgrid/filter_spec.h>
#include <bloomgrid/hashing.h>

#include <string>
#include <string_view>

#include "tools/cli/command.h"

namespace bloomgrid::tools {

// --capacity, --error-rate, --layout, --no-grow, --expansion and --partitions.
enum class Sized { kByRate, kByRateOrShape };
Flags spec_flags(FilterSpec& spec, Sized sized = Sized::kByRate);
// --bits and --hashes.
Flags shape_flags(FilterSpec& spec);
// Throws kInvalid unless the flags have given one whole way to size the filter.
void check_sizing(const FilterSpec& spec);

// --hash, --hash-name and --seed.
Flags hash_flags(HashSpec& hash);
std::string_view hash_name(HashFunction function);

Flag layout_flag(Layout& layout);
std::string_view layout_name(Layout layout);

// "1,000 keys at 0.2% (balanced layout, 1 partition, expansion 2)".
std::string describe(const FilterSpec& spec);

}  // namespace bloomgrid::tools
