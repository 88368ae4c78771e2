#include "common/filter/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "common/filter/plan.h"

namespace bloomgrid {
namespace {

constexpr std::uint64_t kHugePageBytes = std::uint64_t{2} << 20;
// A new region doubles the address space, within these bounds. Untouched, it costs no memory.
constexpr std::uint64_t kSmallestRegionBytes = std::uint64_t{32} << 20;
constexpr std::uint64_t kLargestRegionBytes = std::uint64_t{1} << 30;
// Beyond any address space, and far from overflow when rounded.
constexpr std::uint64_t kLargestBlockBytes = std::uint64_t{1} << 62;

constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

std::byte* align_down(std::byte* address, std::uint64_t unit) {
  return address - reinterpret_cast<std::uintptr_t>(address) % unit;
}

std::byte* align_up(std::byte* address, std::uint64_t unit) {
  return align_down(address + (unit - 1), unit);
}

constexpr std::uint64_t block_bytes(std::uint64_t requested) {
  return round_up(std::max<std::uint64_t>(requested, 1), kLineBytes);
}

// Null if the system refuses.
std::byte* map_huge_pages(std::uint64_t bytes) {
  const std::uint64_t padded = bytes + kHugePageBytes;
  void* mapping = mmap(nullptr, padded, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* start = static_cast<std::byte*>(mapping);
  std::byte* aligned = align_up(start, kHugePageBytes);
  if (aligned != start) munmap(start, aligned - start);
  munmap(aligned + bytes, start + padded - (aligned + bytes));
  madvise(aligned, bytes, MADV_HUGEPAGE);  // where this fails, small pages serve
  return aligned;
}

struct Range {
  std::byte* begin;
  std::byte* end;
  [[nodiscard]] std::uint64_t bytes() const { return end - begin; }
};

// Zeroes `block`, which lies in the otherwise zero `gap`, by giving back the pages that it can.
void wipe(Range block, Range gap) {
  static const auto page_bytes = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  // A touch of the block may have brought in the whole huge page around it.
  const Range pages{
      std::max(align_up(gap.begin, page_bytes), align_down(block.begin, kHugePageBytes)),
      std::min(align_down(gap.end, page_bytes), align_up(block.end, kHugePageBytes))};
  if (pages.begin >= pages.end || madvise(pages.begin, pages.bytes(), MADV_DONTNEED) != 0) {
    std::memset(block.begin, 0, block.bytes());
    return;
  }
  if (block.begin < pages.begin) {
    std::memset(block.begin, 0, std::min(block.end, pages.begin) - block.begin);
  }
  if (pages.end < block.end) {
    std::byte* tail = std::max(block.begin, pages.end);
    std::memset(tail, 0, block.end - tail);
  }
}

}  // namespace

// Best fit over the gaps in mapped regions. Gaps are always zero, and never span two regions.
struct Arena::State {
  explicit State(std::uint64_t limit_bytes) : limit(limit_bytes) {}

  std::byte* take(std::uint64_t bytes) {
    const auto fit = gaps_by_size.lower_bound({bytes, nullptr});
    Range gap{};
    if (fit != gaps_by_size.end()) {
      gap = remove_gap(fit->second);
    } else {
      const std::uint64_t needed = round_up(bytes, kHugePageBytes);
      const std::uint64_t roomy = std::clamp(mapped, kSmallestRegionBytes, kLargestRegionBytes);
      if (roomy > needed) gap = add_region(roomy);
      if (gap.begin == nullptr) gap = add_region(needed);
      if (gap.begin == nullptr) return nullptr;
    }
    if (gap.bytes() > bytes) add_gap({gap.begin + bytes, gap.end});
    return gap.begin;
  }

  void give_back(Range block) {
    const auto region = std::prev(regions.upper_bound(block.begin));
    Range gap = block;
    if (block.end != region->second && gaps.contains(block.end)) {
      gap.end = remove_gap(block.end).end;
    }
    if (const auto after = gaps.lower_bound(block.begin); block.begin != region->first &&
                                                          after != gaps.begin() &&
                                                          std::prev(after)->second == block.begin) {
      gap.begin = remove_gap(std::prev(after)->first).begin;
    }
    if (gap.begin == region->first && gap.end == region->second) {
      munmap(gap.begin, gap.bytes());
      mapped -= gap.bytes();
      regions.erase(region);
      return;
    }
    wipe(block, gap);
    add_gap(gap);
  }

  Range add_region(std::uint64_t bytes) {
    std::byte* begin = map_huge_pages(bytes);
    if (begin == nullptr) return {};
    regions.emplace(begin, begin + bytes);
    mapped += bytes;
    return {begin, begin + bytes};
  }

  void add_gap(Range gap) {
    gaps.emplace(gap.begin, gap.end);
    gaps_by_size.emplace(gap.bytes(), gap.begin);
  }

  Range remove_gap(std::byte* begin) {
    const Range gap{begin, gaps.extract(begin).mapped()};
    gaps_by_size.erase({gap.bytes(), begin});
    return gap;
  }

  const std::uint64_t limit;
  std::atomic<std::uint64_t> used = 0;

  std::mutex mutex;  // guards the rest
  std::uint64_t mapped = 0;
  std::map<std::byte*, std::byte*> regions;  // begin to end
  std::map<std::byte*, std::byte*> gaps;     // begin to end
  std::set<std::pair<std::uint64_t, std::byte*>> gaps_by_size;
};

Arena::Arena(std::uint64_t limit_bytes) : state_(std::make_unique<State>(limit_bytes)) {}

Arena::~Arena() {
  for (const auto& [begin, end] : state_->regions) munmap(begin, end - begin);
}

std::byte* Arena::allocate(std::uint64_t bytes) {
  if (bytes > kLargestBlockBytes) return nullptr;
  bytes = block_bytes(bytes);
  if (!charge(bytes)) return nullptr;
  const std::lock_guard lock(state_->mutex);
  std::byte* block = state_->take(bytes);
  if (block == nullptr) refund(bytes);
  return block;
}

void Arena::release(std::byte* block, std::uint64_t bytes) {
  bytes = block_bytes(bytes);
  const std::lock_guard lock(state_->mutex);
  state_->give_back({block, block + bytes});
  refund(bytes);
}

bool Arena::charge(std::uint64_t bytes) {
  std::uint64_t used = state_->used.load();
  do {
    if (bytes > state_->limit - used) return false;
  } while (!state_->used.compare_exchange_weak(used, used + bytes));
  return true;
}

void Arena::refund(std::uint64_t bytes) {
  [[maybe_unused]] const std::uint64_t before = state_->used.fetch_sub(bytes);
  assert(before >= bytes);
}

std::uint64_t Arena::used_bytes() const { return state_->used.load(); }

std::uint64_t Arena::limit_bytes() const { return state_->limit; }

void Arena::populate(std::span<const std::byte> memory) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(memory.data()) % getpagesize();
  madvise(const_cast<std::byte*>(memory.data()) - lead, lead + memory.size(), MADV_POPULATE_WRITE);
}

}  // namespace bloomgrid
