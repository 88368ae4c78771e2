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

#include "common/filter/lanes-inl.h"

// Readers race with the one writer, by design. The writer stores only a superset of the bits that
// were there, so a load, however it is torn, sees every bit that was set before it began: a key
// whose add happened before the lookup is found, and one being added may or may not be. C++ has no
// atomic vector load to say so with. Instead the stores are volatile, so that the compiler makes
// just those, and they alone are hidden from ThreadSanitizer.
#define BLOOMGRID_RACES_WITH_READERS __attribute__((no_sanitize("thread")))

// In a large filter every line misses the TLB, and a processor overlaps only the misses that fit in
// its instruction window. So speed follows the number of instructions between two prefetches, and
// keys go by blocks: a block is located with vectors, then a short loop prefetches each of its
// lines while it uses one of the block before.
HWY_BEFORE_NAMESPACE();
namespace bloomgrid::kernel::HWY_NAMESPACE {

// How many lines are on their way from memory at once.
constexpr std::size_t kWindow = 32;
// How many keys are started together, so that their TLB misses overlap.
constexpr std::size_t kStride = 4;

// Calls prepare(block, first, size) on each block of `count` keys, start(block, i, first + i) on
// each of its keys, and finish() likewise, one block behind.
template <class Block, class Prepare, class Start, class Finish>
HWY_INLINE void pipeline(std::size_t count, std::size_t block_size, Prepare prepare, Start start,
                         Finish finish) {
  std::array<Block, 2> blocks;
  Block* ahead = &blocks[0];
  Block* behind = &blocks[1];
  std::size_t behind_size = 0;
  for (std::size_t first = 0; first < count || behind_size != 0; first += block_size) {
    const std::size_t size = first < count ? std::min(block_size, count - first) : 0;
    if (size != 0) prepare(*ahead, first, size);
    const std::size_t both = std::min(size, behind_size) / kStride * kStride;
    for (std::size_t from = 0; from < both; from += kStride) {
      for (std::size_t i = from; i < from + kStride; ++i) start(*ahead, i, first + i);
      for (std::size_t i = from; i < from + kStride; ++i)
        finish(*behind, i, first - block_size + i);
    }
    for (std::size_t i = both; i < size; ++i) start(*ahead, i, first + i);
    for (std::size_t i = both; i < behind_size; ++i) finish(*behind, i, first - block_size + i);
    std::swap(ahead, behind);
    behind_size = size;
  }
}

HWY_INLINE Visit visit_to(const Layer& layer, std::uint32_t visit) {
  return {probe_salt(layer.index, visit), layer.shape.lines,
          static_cast<std::uint32_t>(layer.bits.size())};
}

// The digests of `keys`, side by side: in `buffer`, unless they are so already.
HWY_INLINE const Digest* gather(const Digest* digests, Selection keys, Digest* buffer) {
  if (keys.back() - keys.front() + 1U == keys.size()) return digests + keys.front();
  for (std::size_t i = 0; i < keys.size(); ++i) buffer[i] = digests[keys[i]];
  return buffer;
}

// Makes one visit for each key, and calls report(i, whether keys[i] passes it).
template <class Report>
HWY_INLINE void visit_each(const Layer& layer, Visit visit, const Digest* digests, Selection keys,
                           Answer if_lacking, Answer* answers, Report report) {
  struct Block {
    std::array<std::uint64_t, kWindow> partitions, offsets, patterns;
    std::array<const std::byte*, kWindow> lines;
  };
  alignas(kLineBytes) static constexpr std::array<std::byte, kLineBytes> kEmptyLine{};
  const BitTester tester(layer.shape.bits_per_line);
  const std::atomic<std::byte*>* const bits_of = layer.bits.data();
  pipeline<Block>(
      keys.size(), kWindow,
      [&](Block& block, std::size_t first, std::size_t size) HWY_ATTR {
        std::array<Digest, kWindow> buffer;
        locate(gather(digests, keys.subspan(first, size), buffer.data()), size, visit,
               {block.partitions.data(), block.offsets.data(), block.patterns.data()});
      },
      [&](Block& block, std::size_t i, std::size_t nth) HWY_ATTR {
        const std::byte* bits = bits_of[block.partitions[i]].load(std::memory_order_acquire);
        if (HWY_LIKELY(bits != nullptr)) {
          block.lines[i] = bits + block.offsets[i];
          __builtin_prefetch(block.lines[i]);
        } else {
          block.lines[i] = kEmptyLine.data();
          answers[keys[nth]] = if_lacking;
        }
      },
      [&](const Block& block, std::size_t i, std::size_t nth)
          HWY_ATTR { report(nth, tester.all_set(block.lines[i], block.patterns[i])); });
}

// The keys that pass, written to `kept`, which may be where they are now. This is a loop of its own
// because a store whose address depends on a line's bits holds up the loads behind it.
HWY_INLINE Selection keep_passing(Selection keys, bool* passes, KeyIndex* kept) {
  std::memset(passes + keys.size(), 0, sizeof(Word));
  std::size_t count = 0;
  for (std::size_t first = 0; first < keys.size(); first += kWordBits) {
    Word flags = 0;
    for (std::size_t i = 0; i < kWordBits && first + i < keys.size(); i += sizeof(Word)) {
      Word eight = 0;
      std::memcpy(&eight, passes + first + i, sizeof(Word));
      flags |= ((eight * 0x0102040810204080) >> 56) << i;  // the low bit of each byte
    }
    for (; flags != 0; flags &= flags - 1) kept[count++] = keys[first + std::countr_zero(flags)];
  }
  return {kept, count};
}

// Too few keys to keep memory busy: all their lines are asked for at once.
HWY_INLINE void find_few(const Layer& layer, const Digest* digests, Selection keys,
                         Answer if_lacking, Answer* answers) {
  const BitTester tester(layer.shape.bits_per_line);
  const std::uint32_t visits = layer.shape.lines_per_key;
  std::array<const std::byte*, kWindow> bits;
  std::array<Probe, kWindow> probes;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Digest digest = digests[keys[i]];
    bits[i] = layer.bits_of(partition_of(digest, static_cast<std::uint32_t>(layer.bits.size())));
    for (std::uint32_t visit = 0; bits[i] != nullptr && visit < visits; ++visit) {
      Probe& probe = probes[i * visits + visit];
      probe = probe_of(digest, probe_salt(layer.index, visit), layer.shape.lines);
      __builtin_prefetch(bits[i] + probe.line * kLineBytes);
    }
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (bits[i] == nullptr) {
      answers[keys[i]] = if_lacking;
      continue;
    }
    bool held = true;
    for (const Probe& probe : std::span(probes).subspan(i * visits, visits)) {
      held &= tester.all_set(bits[i] + probe.line * kLineBytes, probe.pattern);
    }
    answers[keys[i]] = held ? Answer::kMaybe : Answer::kAbsent;
  }
}

// Visit by visit, so that most absent keys cost one line, and no branch depends on the bits.
HWY_FLATTEN void find(const Layer& layer, const Digest* digests, Selection keys, Answer if_lacking,
                      Answer* answers) {
  const std::uint32_t visits = layer.shape.lines_per_key;
  if (keys.size() * visits <= kWindow) return find_few(layer, digests, keys, if_lacking, answers);
  std::array<bool, kMaxKeys + sizeof(Word)> passes;
  std::array<KeyIndex, kMaxKeys> passed;
  for (std::uint32_t visit = 0; visit + 1 < visits; ++visit) {
    visit_each(layer, visit_to(layer, visit), digests, keys, if_lacking, answers,
               [&](std::size_t i, bool pass) { passes[i] = pass; });
    keys = keep_passing(keys, passes.data(), passed.data());
    if (keys.empty()) return;
  }
  static_assert(static_cast<int>(Answer::kMaybe) == static_cast<int>(Answer::kAbsent) + 1);
  visit_each(layer, visit_to(layer, visits - 1), digests, keys, if_lacking, answers,
             [&](std::size_t i, bool pass) {
               Answer& answer = answers[keys[i]];
               answer = static_cast<Answer>(static_cast<int>(answer) + static_cast<int>(pass));
             });
}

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

// kVisits is the shape's lines per key, for the loops to unroll, or 0 for any number.
template <std::uint32_t kVisits>
class Inserter {
 public:
  HWY_INLINE Inserter(Layer& layer, Admission admission)
      : tester_(layer.shape.bits_per_line),
        layer_(layer),
        bits_of_(layer.bits.data()),
        tallies_(layer.tallies.data()),
        dirty_(layer.dirty.data()),
        pages_(page_count(layer.shape)),
        admission_(admission),
        counts_(admission == Admission::kUncounted ? 0 : 1),
        index_(layer.index),
        visits_(layer.shape.lines_per_key),
        bits_per_line_(layer.shape.bits_per_line),
        block_size_(std::max<std::size_t>(kWindow / kFewestKeys / visits_, 1) * kFewestKeys) {}

  HWY_INLINE std::size_t run(const Digest* digests, Selection keys, Mark* marks,
                             KeyIndex* passed_on) const {
    std::size_t passed = 0;
    pipeline<Block>(
        keys.size(), block_size(),
        [&](Block& block, std::size_t first, std::size_t size) HWY_ATTR {
          std::array<Digest, kWindow> buffer;
          prepare(block, gather(digests, keys.subspan(first, size), buffer.data()), size);
        },
        [&](Block& block, std::size_t i, std::size_t) HWY_ATTR { start(block, i); },
        [&](const Block& block, std::size_t i, std::size_t nth) HWY_ATTR {
          const KeyIndex key = keys[nth];
          if (!finish(block, i, marks[key])) passed_on[passed++] = key;
        });
    return passed;
  }

 private:
  static constexpr std::size_t kFewestKeys = 4;  // in a block: one vector
  struct Block {
    std::array<std::uint64_t, kWindow> partitions;
    std::array<std::byte*, kWindow> bits;
    // Indexed by at().
    std::array<std::uint64_t, kVisits != 0 ? kWindow : kFewestKeys * kMaxLinesPerKey> offsets,
        patterns;
  };

  [[nodiscard]] HWY_INLINE std::uint32_t visit_count() const {
    return kVisits != 0 ? kVisits : visits_;
  }
  [[nodiscard]] HWY_INLINE std::size_t block_size() const {
    return kVisits != 0 ? kWindow / kVisits : block_size_;
  }
  [[nodiscard]] HWY_INLINE std::size_t at(std::uint32_t visit, std::size_t i) const {
    return visit * block_size() + i;
  }

  HWY_INLINE void prepare(Block& block, const Digest* digests, std::size_t size) const {
    for (std::uint32_t visit = 0; visit < visit_count(); ++visit) {
      locate(
          digests, size, visit_to(layer_, visit),
          {block.partitions.data(), &block.offsets[at(visit, 0)], &block.patterns[at(visit, 0)]});
    }
  }

  HWY_INLINE void start(Block& block, std::size_t i) const {
    const std::uint32_t visits = visit_count();
    std::byte* bits = bits_of_[block.partitions[i]].load(std::memory_order_relaxed);
    block.bits[i] = bits;
    if (HWY_UNLIKELY(bits == nullptr)) return;
#pragma GCC unroll 2
    for (std::uint32_t visit = 0; visit < visits; ++visit) {
      __builtin_prefetch(bits + block.offsets[at(visit, i)]);
    }
  }

  // False if the layer neither holds nor admits the key.
  HWY_INLINE bool finish(const Block& block, std::size_t i, Mark& mark) const {
    const std::uint32_t visits = visit_count();
    std::byte* bits = block.bits[i];
    if (HWY_UNLIKELY(bits == nullptr)) {
      mark = Mark::not_held();
      return true;
    }
    bool held = true;
#pragma GCC unroll 2
    for (std::uint32_t visit = 0; visit < visits; ++visit) {
      held &= tester_.all_set(bits + block.offsets[at(visit, i)], block.patterns[at(visit, i)]);
    }
    if (held) {
      mark = Mark::stored(index_, false);
      return true;
    }
    const std::uint64_t partition = block.partitions[i];
    Layer::Tally& tally = tallies_[partition];
    const std::uint64_t count = tally.count.load(std::memory_order_relaxed);
    if (HWY_UNLIKELY(count >= tally.limit) && admission_ == Admission::kUpToLimit) return false;
    tally.count.store(count + counts_, std::memory_order_relaxed);
    mark = Mark::stored(index_, true);
#pragma GCC unroll 2
    for (std::uint32_t visit = 0; visit < visits; ++visit) {
      const std::uint64_t offset = block.offsets[at(visit, i)];
      const bool was_dirty = dirty_[partition * pages_ + offset / kPageBytes] != 0;
      set_bits(bits + offset, block.patterns[at(visit, i)], bits_per_line_);
      if (HWY_UNLIKELY(!was_dirty)) {
        layer_.set_dirty(static_cast<std::uint32_t>(partition), offset / kPageBytes, true);
      }
    }
    return true;
  }

  // Copies of the layer's, which stay in registers while bits are stored.
  const BitTester tester_;
  Layer& layer_;
  const std::atomic<std::byte*>* const bits_of_;
  Layer::Tally* const tallies_;
  const std::uint8_t* const dirty_;
  const std::uint64_t pages_;
  const Admission admission_;
  const std::uint64_t counts_;
  const std::uint32_t index_;
  const std::uint32_t visits_;
  const std::uint32_t bits_per_line_;
  const std::size_t block_size_;
};

HWY_FLATTEN std::size_t insert(Layer& layer, const Digest* digests, Selection keys,
                               Admission admission, Mark* marks, KeyIndex* passed_on) {
  switch (layer.shape.lines_per_key) {
    case 1:
      return Inserter<1>(layer, admission).run(digests, keys, marks, passed_on);
    case 2:
      return Inserter<2>(layer, admission).run(digests, keys, marks, passed_on);
    default:
      return Inserter<0>(layer, admission).run(digests, keys, marks, passed_on);
  }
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
    for (std::uint32_t i = 0; i < kLineBits / kWordBits; ++i) fill += std::popcount(words[i]);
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
