// The steps of the kernel that differ by instruction set; each form gives what probe.h defines.
// kernel.cc includes this once for each Highway target, so it has no guard.

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "common/filter/probe.h"

HWY_BEFORE_NAMESPACE();
namespace bloomgrid::kernel::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

static_assert(std::endian::native == std::endian::little);
using Word [[gnu::may_alias]] = std::uint64_t;
constexpr std::uint32_t kWordBits = 64;

// Where locate() writes, one element for each key.
struct Places {
  std::uint64_t* partitions;
  std::uint64_t* offsets;  // of the line, in bytes from the start of the partition's layer
  std::uint64_t* patterns;
};

// What decides a key's place in one visit to a layer.
struct Visit {
  std::uint64_t salt;
  std::uint64_t lines;
  std::uint32_t partitions;
};

#if HWY_TARGET == HWY_AVX2

constexpr hn::Full256<std::uint64_t> kU64;
constexpr hn::Full256<std::uint32_t> kU32;
using U64s = hn::Vec<decltype(kU64)>;
using U32s = hn::Vec<decltype(kU32)>;

// The whole product of each lane's low half and the factor's.
HWY_INLINE U64s times_low_half(U64s lanes, std::uint64_t factor) {
  return hn::MulEven(hn::BitCast(kU32, lanes), hn::BitCast(kU32, hn::Set(kU64, factor)));
}

HWY_INLINE U64s times(U64s lanes, std::uint64_t factor) {
  const U64s cross = hn::Add(times_low_half(hn::ShiftRight<32>(lanes), factor),
                             times_low_half(lanes, factor >> 32));
  return hn::Add(times_low_half(lanes, factor), hn::ShiftLeft<32>(cross));
}

// Locates as many of the keys as whole vectors can; returns how many.
HWY_INLINE std::size_t locate_in_lanes(const Digest* digests, std::size_t count, Visit visit,
                                       Places places) {
  if ((visit.lines >> 32) != 0) return 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(kU64) <= count; i += hn::Lanes(kU64)) {
    const U64s digest = hn::LoadU(kU64, digests + i);
    U64s hash = hn::Add(digest, hn::Set(kU64, visit.salt));
    hash = times(hn::Xor(hash, hn::ShiftRight<30>(hash)), kMixMultipliers[0]);
    hash = times(hn::Xor(hash, hn::ShiftRight<27>(hash)), kMixMultipliers[1]);
    hash = hn::Xor(hash, hn::ShiftRight<31>(hash));
    const U64s line =
        hn::ShiftRight<32>(hn::Add(times_low_half(hn::ShiftRight<32>(hash), visit.lines),
                                   hn::ShiftRight<32>(times_low_half(hash, visit.lines))));
    hn::StoreU(hn::ShiftRight<32>(times_low_half(hn::ShiftRight<32>(digest), visit.partitions)),
               kU64, places.partitions + i);
    hn::StoreU(hn::ShiftLeft<std::countr_zero(kLineBytes)>(line), kU64, places.offsets + i);
    hn::StoreU(times(hash, kPatternMultiplier), kU64, places.patterns + i);
  }
  return i;
}

// Tests all of a probe's bits at once, one in each lane.
class BitTester {
 public:
  HWY_INLINE explicit BitTester(std::uint32_t bits_per_line)
      : used_lanes_(hn::IfThenElseZero(hn::FirstN(kU32, bits_per_line), hn::Set(kU32, 1))) {}

  HWY_INLINE bool all_set(const std::byte* line, std::uint64_t pattern) const {
    const auto* words = reinterpret_cast<const std::uint32_t*>(line);
    // From the top, a product holds the half of the line, the word in it, and the bit in that.
    const U32s product =
        hn::Mul(hn::BitCast(kU32, hn::Set(kU64, pattern)), hn::LoadU(kU32, kBitMultipliers.data()));
    const auto word = hn::IndicesFromVec(kU32, field<kBitShift + 5>(product, 8));
    const hn::Full256<std::int32_t> signed_lanes;
    const auto in_high_half =
        hn::RebindMask(kU32, hn::Lt(hn::BitCast(signed_lanes, product), hn::Zero(signed_lanes)));
    const U32s picked =
        hn::IfThenElse(in_high_half, hn::TableLookupLanes(hn::Load(kU32, words + 8), word),
                       hn::TableLookupLanes(hn::Load(kU32, words), word));
    const U32s clear = hn::AndNot(hn::Shr(picked, field<kBitShift>(product, 32)), used_lanes_);
    return hn::AllTrue(kU32, hn::Eq(clear, hn::Zero(kU32)));
  }

 private:
  template <int kShift>
  static HWY_INLINE U32s field(U32s lanes, std::uint32_t values) {
    return hn::And(hn::ShiftRight<kShift>(lanes), hn::Set(kU32, values - 1));
  }

  U32s used_lanes_;  // 1 in each
};

#else

HWY_INLINE std::size_t locate_in_lanes(const Digest*, std::size_t, Visit, Places) { return 0; }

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

HWY_INLINE void locate(const Digest* digests, std::size_t count, Visit visit, Places places) {
  for (std::size_t i = locate_in_lanes(digests, count, visit, places); i < count; ++i) {
    const Probe probe = probe_of(digests[i], visit.salt, visit.lines);
    places.partitions[i] = partition_of(digests[i], visit.partitions);
    places.offsets[i] = probe.line * kLineBytes;
    places.patterns[i] = probe.pattern;
  }
}

}  // namespace bloomgrid::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
