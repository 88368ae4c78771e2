#pragma once

#include <bloomgrid/answer.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/filter/digest.h"
#include "common/filter/layer.h"
#include "common/filter/mark.h"
#include "common/filter/statistics.h"

// The loops that touch bits, over one layer at a time. They prefetch, and use the best instructions
// that the machine has; every machine gets the same bits.
namespace bloomgrid::kernel {

inline constexpr std::size_t kMaxKeys = 1024;  // in one call

// Some of a batch's keys, as ascending indices into its digests, answers and marks.
using KeyIndex = std::uint16_t;
using Selection = std::span<const KeyIndex>;

// The keys' answers are kAbsent. Makes them kMaybe where the layer holds the key, and `if_lacking`
// where its partition lacks the layer.
void find(const Layer& layer, const Digest* digests, Selection keys, Answer if_lacking,
          Answer* answers);

enum class Admission {
  kUpToLimit,  // store and count a new key if its partition's tally has room
  kAlways,     // store and count it
  kUncounted,  // store it
};

// Marks each key, in order, as seen, new or not held. Those that the layer neither holds nor admits
// go to `passed_on`, which may be where `keys` is; returns how many.
std::size_t insert(Layer& layer, const Digest* digests, Selection keys, Admission admission,
                   Mark* marks, KeyIndex* passed_on);

// ORs `source`, which is whole lines at any alignment, into `lines`. Says whether a bit changed.
bool merge(std::byte* lines, std::span<const std::byte> source);

FillHistogram count_fills(std::span<const std::byte> lines);

}  // namespace bloomgrid::kernel
