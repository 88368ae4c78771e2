#pragma once

#include <bloomgrid/detail/filter_bits.h>

#include "common/embedded/filter_file.h"

// What the two kinds of FilterBits share.
namespace bloomgrid::embedded {

std::unique_ptr<detail::FilterBits> load_planned(FileReader& head, std::istream& input);
std::unique_ptr<detail::FilterBits> load_plain(FileReader& file);

// (1 - e^(-kn/m))^k.
double textbook_error_rate(std::uint64_t bits, std::uint32_t hashes, std::uint64_t keys);

Error unlike_filters();

}  // namespace bloomgrid::embedded
