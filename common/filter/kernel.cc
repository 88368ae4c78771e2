#include "common/filter/kernel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>

#include "common/filter/probe.h"

// A probe is eight 32-bit lanes, so wider vectors add nothing and narrower ones lose to scalar
// code: build AVX2, and whatever the compiler's flags guarantee.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_BASELINE_TARGETS | HWY_SCALAR | HWY_EMU128))
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/filter/kernel.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h, which compiles this file once for each target.
#include <hwy/highway.h>

// Readers race with the one writer, by design. The writer stores only a superset of the bits that
// were there, so a load, however it is torn, sees every bit that was set before it began: a key
// whose add happened before the lookup is found, and one being added may or may not be. C++ has no
// atomic vector load to say so with. Instead the stores are volatile, so that the compiler makes
// just those, and are hidden from ThreadSanitizer, which then checks everything else.
#define BLOOMGRID_RACES_WITH_READERS __attribute__((no_sanitize("thread")))

HWY_BEFORE_NAMESPACE();
namespace bloomgrid::kernel::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

static_assert(std::endian::native == std::endian::little);
using Word [[gnu::may_alias]] = std::uint64_t;
constexpr std::uint32_t kWordBits = 64;
constexpr std::uint32_t kLineWords = kLineBytes / sizeof(Word);

// How many lines are on their way from memory at once.
constexpr std::size_t kWindow = 32;

#if HWY_TARGET == HWY_AVX2
// Tests all of a probe's bits at once, one in each lane.
class BitTester {
 public:
  HWY_INLINE explicit BitTester(std::uint32_t bits_per_line)
      : used_lanes_(hn::IfThenElseZero(hn::FirstN(kLanes, bits_per_line), hn::Set(kLanes, 1))) {}

  HWY_INLINE bool all_set(const std::byte* line, std::uint64_t pattern) const {
    const auto* words = reinterpret_cast<const std::uint32_t*>(line);
    const auto halves = hn::BitCast(kLanes, hn::Set(hn::Full256<std::uint64_t>(), pattern));
    // From the top, a product holds the half of the line, the word in it, and the bit in that.
    const auto product = hn::Mul(halves, hn::LoadU(kLanes, kBitMultipliers.data()));
    const auto word = hn::IndicesFromVec(
        kLanes, hn::And(hn::ShiftRight<kBitShift + 5>(product), hn::Set(kLanes, 7)));
    const auto bit = hn::And(hn::ShiftRight<kBitShift>(product), hn::Set(kLanes, 31));
    const hn::Full256<std::int32_t> signed_lanes;
    const auto in_high_half =
        hn::RebindMask(kLanes, hn::Lt(hn::BitCast(signed_lanes, product), hn::Zero(signed_lanes)));
    const auto picked =
        hn::IfThenElse(in_high_half, hn::TableLookupLanes(hn::Load(kLanes, words + 8), word),
                       hn::TableLookupLanes(hn::Load(kLanes, words), word));
    const auto clear = hn::AndNot(hn::Shr(picked, bit), used_lanes_);
    return hn::AllTrue(kLanes, hn::Eq(clear, hn::Zero(kLanes)));
  }

 private:
  static constexpr hn::Full256<std::uint32_t> kLanes{};
  hn::Vec<hn::Full256<std::uint32_t>> used_lanes_;
};
#else
class BitTester {
 public:
  explicit BitTester(std::uint32_t bits_per_line) : bits_per_line_(bits_per_line) {}

  HWY_INLINE bool all_set(const std::byte* line, std::uint64_t pattern) const {
    Word all = 1;
    for (std::uint32_t nth = 0; nth < bits_per_line_; ++nth) {
      const std::uint32_t bit = bit_of(pattern, nth);
      all &= reinterpret_cast<const Word*>(line)[bit / kWordBits] >> (bit % kWordBits);
    }
    return all != 0;
  }

 private:
  std::uint32_t bits_per_line_;
};
#endif

BLOOMGRID_RACES_WITH_READERS inline void set_bits(std::byte* line, std::uint64_t pattern,
                                                  std::uint32_t bits_per_line) {
  auto* words = reinterpret_cast<volatile Word*>(line);
#pragma GCC unroll 8
  for (std::uint32_t nth = 0; nth < kMaxBitsPerLine; ++nth) {
    if (nth == bits_per_line) break;
    const std::uint32_t bit = bit_of(pattern, nth);
    words[bit / kWordBits] = words[bit / kWordBits] | Word{1} << (bit % kWordBits);
  }
}

// A probe whose line has been asked for.
struct Fetched {
  std::byte* line;
  std::uint64_t pattern;
};

// Turns digests into lines. It copies what it needs from the layer, to keep that in registers.
class Locator {
 public:
  HWY_INLINE explicit Locator(const Layer& layer)
      : bits_(layer.bits.data()),
        partitions_(static_cast<std::uint32_t>(layer.bits.size())),
        lines_(layer.shape.lines) {}

  [[nodiscard]] HWY_INLINE std::uint32_t partition(Digest digest) const {
    return partition_of(digest, partitions_);
  }
  [[nodiscard]] HWY_INLINE std::byte* bits(std::uint32_t partition) const {
    return bits_[partition].load(std::memory_order_acquire);
  }
  HWY_INLINE Fetched fetch(std::byte* bits, Digest digest, std::uint64_t salt) const {
    const Probe probe = probe_of(digest, salt, lines_);
    std::byte* line = bits + probe.line * kLineBytes;
    __builtin_prefetch(line);
    return {line, probe.pattern};
  }

 private:
  const std::atomic<std::byte*>* bits_;
  std::uint32_t partitions_;
  std::uint64_t lines_;
};

// Calls start(i) and finish(i) for each i below `count`, with the starts `ahead` in front.
template <class Start, class Finish>
HWY_INLINE void pipeline(std::size_t count, std::size_t ahead, Start start, Finish finish) {
  ahead = std::min(ahead, count);
  for (std::size_t i = 0; i < ahead; ++i) start(i);
  for (std::size_t i = ahead; i < count; ++i) {
    finish(i - ahead);
    start(i);
  }
  for (std::size_t i = count - ahead; i < count; ++i) finish(i);
}

// Makes one visit for each key, and writes those that pass it to `passed`; returns how many.
HWY_FLATTEN std::size_t sift(const Layer& layer, std::uint32_t visit, const Digest* digests,
                             Selection keys, Answer if_lacking, Answer* answers, KeyIndex* passed) {
  alignas(kLineBytes) static std::array<std::byte, kLineBytes> empty_line;
  const Locator locator(layer);
  const BitTester tester(layer.shape.bits_per_line);
  const std::uint64_t salt = probe_salt(layer.index, visit);
  std::array<Fetched, kMaxKeys> fetched;
  KeyIndex* end = passed;
  pipeline(
      keys.size(), kWindow,
      [&](std::size_t i) HWY_ATTR {
        const Digest digest = digests[keys[i]];
        std::byte* bits = locator.bits(locator.partition(digest));
        if (HWY_LIKELY(bits != nullptr)) {
          fetched[i] = locator.fetch(bits, digest, salt);
        } else {
          fetched[i] = {empty_line.data(), 0};
          answers[keys[i]] = if_lacking;
        }
      },
      [&](std::size_t i) HWY_ATTR {
        *end = keys[i];
        end += tester.all_set(fetched[i].line, fetched[i].pattern) ? 1 : 0;
      });
  return end - passed;
}

// Visit by visit, so that most absent keys cost one line, and no branch depends on the bits.
void find(const Layer& layer, const Digest* digests, Selection keys, Answer if_lacking,
          Answer* answers) {
  const std::uint32_t visits = layer.shape.lines_per_key;
  // A few keys leave memory idle, so their later lines are better fetched in case.
  if (visits > 1 && keys.size() * visits <= kWindow) {
    const Locator locator(layer);
    for (const KeyIndex key : keys) {
      std::byte* bits = locator.bits(locator.partition(digests[key]));
      for (std::uint32_t visit = 1; bits != nullptr && visit < visits; ++visit) {
        locator.fetch(bits, digests[key], probe_salt(layer.index, visit));
      }
    }
  }
  std::array<KeyIndex, kMaxKeys> passed;
  for (std::uint32_t visit = 0; visit < visits && !keys.empty(); ++visit) {
    keys = {passed.data(), sift(layer, visit, digests, keys, if_lacking, answers, passed.data())};
  }
  for (const KeyIndex key : keys) answers[key] = Answer::kMaybe;
}

// kVisits is the shape's lines per key, for the loops to unroll, or 0 for any number.
template <std::uint32_t kVisits>
HWY_FLATTEN std::size_t insert_visiting(Layer& layer, const Digest* digests, Selection keys,
                                        Admission admission, Mark* marks, KeyIndex* passed_on) {
  const std::uint32_t visits = kVisits != 0 ? kVisits : layer.shape.lines_per_key;
  const std::uint32_t bits_per_line = layer.shape.bits_per_line;
  const std::uint32_t index = layer.index;
  const Locator locator(layer);
  const BitTester tester(bits_per_line);
  std::array<Fetched, kMaxLinesPerKey> ring;
  const auto slot = [&](std::size_t i, std::uint32_t visit) -> Fetched& {
    return ring[(i * visits + visit) % ring.size()];
  };
  KeyIndex* end = passed_on;

  const auto start = [&](std::size_t i) HWY_ATTR {
    const Digest digest = digests[keys[i]];
    std::byte* bits = locator.bits(locator.partition(digest));
    if (HWY_UNLIKELY(bits == nullptr)) return;
#pragma GCC unroll 2
    for (std::uint32_t visit = 0; visit < visits; ++visit) {
      slot(i, visit) = locator.fetch(bits, digest, probe_salt(index, visit));
    }
  };
  const auto finish = [&](std::size_t i) HWY_ATTR {
    const KeyIndex key = keys[i];
    const std::uint32_t partition = locator.partition(digests[key]);
    const std::byte* bits = locator.bits(partition);
    if (HWY_UNLIKELY(bits == nullptr)) {
      marks[key] = Mark::not_held();
      return;
    }
    bool held = true;
#pragma GCC unroll 2
    for (std::uint32_t visit = 0; visit < visits; ++visit) {
      held &= tester.all_set(slot(i, visit).line, slot(i, visit).pattern);
    }
    if (held) {
      marks[key] = Mark::stored(index, false);
      return;
    }
    Layer::Tally& tally = layer.tallies[partition];
    if (admission == Admission::kUpToLimit &&
        tally.count.load(std::memory_order_relaxed) >= tally.limit) {
      *end++ = key;
      return;
    }
#pragma GCC unroll 2
    for (std::uint32_t visit = 0; visit < visits; ++visit) {
      const Fetched probe = slot(i, visit);
      set_bits(probe.line, probe.pattern, bits_per_line);
      layer.set_dirty(partition, static_cast<std::uint64_t>(probe.line - bits) / kPageBytes, true);
    }
    add_as_sole_writer(tally.count, admission == Admission::kUncounted ? 0 : 1);
    marks[key] = Mark::stored(index, true);
  };
  pipeline(keys.size(), std::max<std::size_t>(kWindow / visits, 1), start, finish);
  return end - passed_on;
}

std::size_t insert(Layer& layer, const Digest* digests, Selection keys, Admission admission,
                   Mark* marks, KeyIndex* passed_on) {
  const std::uint32_t visits = layer.shape.lines_per_key;
  const auto loop = visits == 1   ? insert_visiting<1>
                    : visits == 2 ? insert_visiting<2>
                                  : insert_visiting<0>;
  return loop(layer, digests, keys, admission, marks, passed_on);
}

BLOOMGRID_RACES_WITH_READERS bool merge(std::byte* lines, std::span<const std::byte> source) {
  auto* words = reinterpret_cast<volatile Word*>(lines);
  Word added = 0;
  for (std::size_t i = 0; i < source.size() / sizeof(Word); ++i) {
    Word incoming = 0;
    std::memcpy(&incoming, source.data() + i * sizeof(Word), sizeof(Word));
    const Word old = words[i];
    words[i] = old | incoming;
    added |= incoming & ~old;
  }
  return added != 0;
}

// The AVX2 target has an instruction for the count of a word, which keeps up with memory.
HWY_FLATTEN FillHistogram count_fills(std::span<const std::byte> lines) {
  FillHistogram fills{};
  for (std::size_t offset = 0; offset < lines.size(); offset += kLineBytes) {
    const auto* words = reinterpret_cast<const Word*>(lines.data() + offset);
    int fill = 0;
#pragma GCC unroll 8
    for (std::uint32_t i = 0; i < kLineWords; ++i) fill += std::popcount(words[i]);
    ++fills[fill];
  }
  return fills;
}

}  // namespace bloomgrid::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bloomgrid::kernel {

HWY_EXPORT(find);
HWY_EXPORT(insert);
HWY_EXPORT(merge);
HWY_EXPORT(count_fills);

void find(const Layer& layer, const Digest* digests, Selection keys, Answer if_lacking,
          Answer* answers) {
  assert(keys.size() <= kMaxKeys);
  HWY_DYNAMIC_DISPATCH(find)(layer, digests, keys, if_lacking, answers);
}

std::size_t insert(Layer& layer, const Digest* digests, Selection keys, Admission admission,
                   Mark* marks, KeyIndex* passed_on) {
  return HWY_DYNAMIC_DISPATCH(insert)(layer, digests, keys, admission, marks, passed_on);
}

bool merge(std::byte* lines, std::span<const std::byte> source) {
  return HWY_DYNAMIC_DISPATCH(merge)(lines, source);
}

FillHistogram count_fills(std::span<const std::byte> lines) {
  return HWY_DYNAMIC_DISPATCH(count_fills)(lines);
}

}  // namespace bloomgrid::kernel
#endif
