#include "node/storage/recovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "common/base/units.h"
#include "node/storage/replayer.h"

namespace bloomgrid::node {
namespace {

constexpr unsigned kMaxReaders = 8;

void open_filter(Holdings& holdings, const StoredFilter& stored) {
  holdings.replay(
      OpenPartitions{stored.id, stored.plan, {}, stored.label, stored.version, stored.generation},
      stored.last_position);
  PartitionedFilter& bits = holdings.find(stored.id)->bits;
  for (const StoredLayer& layer : stored.layers) {
    bits.open(layer.partition, layer.index + 1);
    if (bits.shape(layer.index).bytes() != layer.bytes) {
      throw Error(ErrorCode::kDamaged, "a stored layer has another size than its plan gives");
    }
    bits.raise_count(layer.partition, layer.index, layer.count);
  }
}

void open_filters(Holdings& holdings, const Manifest& manifest) {
  try {
    for (const StoredFilter& filter : manifest.filters) open_filter(holdings, filter);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNoMemory) throw;
    std::uint64_t bytes = 0;
    for (const StoredFilter& filter : manifest.filters) {
      for (const StoredLayer& layer : filter.layers) bytes += layer.bytes;
    }
    throw Error(ErrorCode::kNoMemory,
                fmt::format("its filters need more than {} of memory, and the limit is {}",
                            format_bytes(std::max(bytes, holdings.arena().limit_bytes())),
                            format_bytes(holdings.arena().limit_bytes())));
  }
}

// Returns how many pages of the manifest were in the segment.
std::uint64_t load_segment(Holdings& holdings, const Manifest& manifest, PageStore& store,
                           SegmentId segment) {
  std::uint64_t loaded = 0;
  store.read_segment(segment, [&](FilterId id, PageId page, std::span<const std::byte> bytes) {
    const StoredFilter* stored = manifest.find(id);
    const StoredLayer* layer =
        stored == nullptr ? nullptr : stored->find(page.partition, page.layer);
    if (layer == nullptr || page.index >= layer->pages.size()) return;
    if (layer->pages[page.index] != segment) return;
    const auto filter = holdings.find(id);
    if (bytes.size() == kPageBytes) Arena::populate(filter->bits.page(page));
    const std::lock_guard lock(filter->writing);
    filter->bits.merge_page(page, bytes, PartitionedFilter::Source::kOwnDisk);
    ++loaded;
  });
  return loaded;
}

void load_pages(Holdings& holdings, const Manifest& manifest, PageStore& store) {
  std::vector<SegmentId> segments;
  for (const auto& [segment, bytes] : manifest.head.segment_bytes) segments.push_back(segment);
  std::atomic<std::size_t> next = 0;
  std::atomic<std::uint64_t> loaded = 0;
  const auto load = [&] {
    for (std::size_t i = next++; i < segments.size(); i = next++) {
      loaded += load_segment(holdings, manifest, store, segments[i]);
    }
  };
  std::vector<std::future<void>> readers(
      std::clamp(std::thread::hardware_concurrency(), 1U, kMaxReaders));
  for (auto& reader : readers) reader = std::async(std::launch::async, load);
  for (auto& reader : readers) reader.get();

  std::uint64_t expected = 0;
  for (const StoredFilter& filter : manifest.filters) {
    for (const StoredLayer& layer : filter.layers) {
      expected += layer.pages.size() - std::ranges::count(layer.pages, kBlankPage);
    }
  }
  if (loaded != expected) {
    throw Error(ErrorCode::kDamaged,
                fmt::format("the checkpoint has lost {} of its {} bit pages",
                            format_count(expected - loaded), format_count(expected)));
  }
}

}  // namespace

bool frees_bits(const LogRecord& record) {
  return std::holds_alternative<DropFilter>(record) ||
         std::holds_alternative<ClosePartitions>(record);
}

Recovered recover(Holdings& holdings, PageStore& pages, LogStore& log) {
  const Manifest manifest = pages.read_manifest();
  holdings.replay(SetRoles{manifest.head.roles}, manifest.head.position);
  open_filters(holdings, manifest);
  load_pages(holdings, manifest, pages);

  Recovered recovered{.checkpoint = manifest.head, .log_end = {manifest.head.position}};
  Replayer replayer(holdings);
  const auto replay = [&](LogPosition position, std::string_view bytes) {
    const LogRecord record = decode_record(bytes);
    replayer.replay(record, position);
    recovered.log_end.advance(bytes.size());
    recovered.log_frees_bits |= frees_bits(record);
  };
  const std::uint64_t overhead_bytes = log.read_after(manifest.head.position, replay);
  recovered.log_end.bytes += overhead_bytes;
  replayer.finish();
  return recovered;
}

}  // namespace bloomgrid::node
