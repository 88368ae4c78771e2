#include "node/storage/checkpoint.h"

#include <algorithm>
#include <limits>
#include <map>
#include <vector>

namespace bloomgrid::node {
namespace {

// Stands in a page's place in the new manifest until a segment has taken the page.
constexpr SegmentId kToWrite = std::numeric_limits<SegmentId>::max();

// A segment is rewritten from memory once a third of it is superseded, which keeps the pages on
// disk within 1.5 times their size; or if it is tiny, which keeps the files few.
bool is_worth_keeping(std::uint64_t live_bytes, std::uint64_t bytes, std::uint64_t full_bytes) {
  return live_bytes * 3 >= bytes * 2 && bytes >= full_bytes / 64;
}

// Whether the pages stored for a partition are of the bits that it has now.
bool still_holds(const HeldFilter& filter, std::uint32_t partition, const StoredFilter& stored) {
  const auto closed = filter.closed_at.find(partition);
  const LogPosition since = closed == filter.closed_at.end() ? filter.created_at : closed->second;
  return since <= stored.last_position;
}

bool has_page(const HeldFilter& filter, PageId id) {
  return id.layer < filter.bits.layers(id.partition);
}

class Checkpoint {
 public:
  Checkpoint(GroupLog& log, PageStore& store)
      : log_(log), store_(store), before_(store.read_manifest()) {}

  void write(Holdings& holdings, const std::function<void(double)>& progress) {
    const LogPoint cut = describe(holdings);
    try {
      const std::uint64_t bytes = choose_segments();
      PageStore::Draft draft(store_, after_.head, bytes);
      copy_pages(draft, bytes, progress);
      // The copies may show later changes. With those in the log, recovery counts every key whose
      // bits it finds, and closes any partition that was gone when its turn came.
      log_.sync_now();
      draft.commit(before_, after_);
    } catch (const Error&) {
      restore_dirty_pages();
      throw;
    }
    store_.settle(after_.head);
    log_.trim(cut);
  }

 private:
  struct Source {
    std::shared_ptr<HeldFilter> filter;
    std::vector<PageId> dirty;
  };

  // Returns the point in the log up to which the description includes every record.
  LogPoint describe(Holdings& holdings) {
    auto frozen = holdings.freeze();
    const LogPoint cut = log_.end();
    auto filters = holdings.all();
    after_.head = {.node = before_.head.node,
                   .number = before_.head.number + 1,
                   .position = cut.position,
                   .roles = holdings.roles(),
                   .filters = filters.size(),
                   .last_segment = before_.head.last_segment};
    frozen.unlock();

    std::ranges::sort(filters, {}, [](const auto& filter) { return filter->id; });
    for (auto& filter : filters) {
      Source& source = sources_.emplace_back(Source{.filter = std::move(filter)});
      after_.filters.push_back(describe(source));
    }
    return cut;
  }

  StoredFilter describe(Source& source) const {
    HeldFilter& filter = *source.filter;
    const StoredFilter* stored = before_.find(filter.id);
    const std::lock_guard lock(filter.writing);
    StoredFilter now{filter.id,    filter.bits.plan(), filter.last_position, {},
                     filter.label, filter.version,     filter.generation};
    source.dirty = filter.bits.take_dirty_pages();
    auto dirty = source.dirty.begin();
    for (std::uint32_t partition = 0; partition < now.plan.spec.partitions; ++partition) {
      const bool inherits = stored != nullptr && still_holds(filter, partition, *stored);
      for (std::uint32_t index = 0; index < filter.bits.layers(partition); ++index) {
        const LayerShape shape = filter.bits.shape(index);
        const StoredLayer* old = inherits ? stored->find(partition, index) : nullptr;
        StoredLayer layer{partition, index, filter.bits.count(partition, index), shape.bytes(),
                          old != nullptr ? old->pages : std::vector(page_count(shape), kBlankPage)};
        for (; dirty != source.dirty.end() && *dirty < PageId{partition, index + 1}; ++dirty) {
          layer.pages[dirty->index] = kToWrite;
        }
        now.layers.push_back(std::move(layer));
      }
    }
    return now;
  }

  template <typename Visit>
  static void for_each_page(StoredFilter& filter, const Visit& visit) {
    for (StoredLayer& layer : filter.layers) {
      for (std::uint64_t page = 0; page < layer.pages.size(); ++page) {
        visit(PageId{layer.partition, layer.index, page}, layer.page_bytes(page),
              layer.pages[page]);
      }
    }
  }

  // Keeps the old segments that are worth it. Returns the size of the pages that are left to write.
  std::uint64_t choose_segments() {
    std::map<SegmentId, std::uint64_t> live_bytes;
    for (StoredFilter& filter : after_.filters) {
      for_each_page(filter, [&](PageId, std::uint64_t bytes, SegmentId segment) {
        live_bytes[segment] += bytes;
      });
    }
    auto& kept = after_.head.segment_bytes;
    for (const auto& [segment, bytes] : before_.head.segment_bytes) {
      if (is_worth_keeping(live_bytes[segment], bytes, store_.segment_bytes())) {
        kept[segment] = bytes;
      }
    }
    std::uint64_t bytes_to_write = 0;
    for (StoredFilter& filter : after_.filters) {
      for_each_page(filter, [&](PageId, std::uint64_t bytes, SegmentId& segment) {
        if (segment == kBlankPage || kept.contains(segment)) return;
        segment = kToWrite;
        bytes_to_write += bytes;
      });
    }
    return bytes_to_write;
  }

  void copy_pages(PageStore::Draft& draft, std::uint64_t total_bytes,
                  const std::function<void(double)>& progress) {
    std::vector<std::byte> copy;
    std::uint64_t done_bytes = 0;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      HeldFilter& filter = *sources_[i].filter;
      for_each_page(after_.filters[i], [&](PageId id, std::uint64_t bytes, SegmentId& segment) {
        if (segment != kToWrite) return;
        segment = copy_page(filter, id, copy) ? draft.put(filter.id, id, copy) : kBlankPage;
        done_bytes += bytes;
        progress(static_cast<double>(done_bytes) / static_cast<double>(total_bytes));
      });
      // An add whose bits were copied has appended its record once this lock is free.
      const std::lock_guard lock(filter.writing);
    }
  }

  // False if the page's partition has been closed.
  static bool copy_page(const HeldFilter& filter, PageId id, std::vector<std::byte>& copy) {
    const std::shared_lock lock(filter.closing);
    if (!has_page(filter, id)) return false;
    const std::span<const std::byte> page = filter.bits.page(id);
    copy.assign(page.begin(), page.end());
    return true;
  }

  void restore_dirty_pages() {
    for (const Source& source : sources_) {
      const std::lock_guard lock(source.filter->writing);
      for (const PageId id : source.dirty) {
        if (has_page(*source.filter, id)) source.filter->bits.mark_dirty(id);
      }
    }
  }

  GroupLog& log_;
  PageStore& store_;
  const Manifest before_;
  Manifest after_;
  std::vector<Source> sources_;  // of after_.filters, in the same order
};

}  // namespace

void write_checkpoint(Holdings& holdings, GroupLog& log, PageStore& store,
                      const std::function<void(double)>& progress) {
  Checkpoint(log, store).write(holdings, progress);
}

}  // namespace bloomgrid::node
