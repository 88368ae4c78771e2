#include "tests/simulation/disk.h"

#include "common/base/gather.h"

namespace bloomgrid::sim {

using node::LogPosition;

struct Folder::Checkpoint {
  struct Page {
    PageId id;
    std::uint64_t layer_count = 0;
    std::vector<std::byte> bytes;
  };
  struct Filter {
    FilterId id{};
    FilterPlan plan;
    std::string label;
    std::uint64_t version = 0;
    Generation generation;
    std::vector<Page> pages;
  };

  Checkpoint(const node::Holdings& holdings, LogPosition end)
      : position(end), roles(holdings.roles()) {
    for (const auto& held : holdings.all()) {
      const PartitionedFilter& bits = held->bits;
      Filter& filter = filters.emplace_back(
          Filter{held->id, bits.plan(), held->label, held->version, held->generation});
      for (PageId id; id.partition < bits.plan().spec.partitions; ++id.partition) {
        for (id.layer = 0; id.layer < bits.layers(id.partition); ++id.layer) {
          for (id.index = 0; id.index < page_count(bits.shape(id.layer)); ++id.index) {
            const std::span<const std::byte> bytes = bits.page(id);
            filter.pages.push_back(
                {id, bits.count(id.partition, id.layer), {bytes.begin(), bytes.end()}});
          }
        }
      }
    }
  }

  void load(node::Holdings& holdings) const {
    holdings.replay(node::SetRoles{roles}, position);
    for (const Filter& filter : filters) {
      holdings.replay(
          node::OpenPartitions{
              filter.id, filter.plan, {}, filter.label, filter.version, filter.generation},
          position);
      PartitionedFilter& bits = holdings.find(filter.id)->bits;
      for (const Page& page : filter.pages) {
        bits.open(page.id.partition, page.id.layer + 1);
        bits.merge_page(page.id, page.bytes, PartitionedFilter::Source::kOwnDisk);
        bits.raise_count(page.id.partition, page.id.layer, page.layer_count);
      }
    }
  }

  LogPosition position;
  std::string roles;
  std::vector<Filter> filters;
};

void Disk::recover(node::Holdings& holdings) {
  holdings_ = &holdings;
  if (folder_.checkpoint) folder_.checkpoint->load(holdings);
  for (LogPosition done = folder_.checkpoint ? folder_.checkpoint->position : 0;
       done < folder_.log.size(); ++done) {
    holdings.replay(*folder_.log[done], done + 1);
  }
}

void Disk::crash() {
  if (timeline_.percent(30)) {
    write_through(synced_position() + timeline_.below(unsynced_.size() + 1));
  }
}

Status Disk::admit() {
  if (state_ == DiskState::kFull) return Error(ErrorCode::kStorage, "the disk is full");
  if (unsynced_.size() >= 64) return Error(ErrorCode::kOverloaded, "the disk is behind");
  return Ok{};
}

LogPosition Disk::append(const node::LogRecord& record) {
  unsynced_.push_back(std::make_shared<const node::LogRecord>(record));
  return end();
}

void Disk::sync(Callback<Ok> done) {
  if (unsynced_.empty() && state_ != DiskState::kFull) return done(Ok{});
  write_later(end(), std::move(done));
}

void Disk::checkpoint(Callback<Ok> done) {
  const auto taken = std::make_shared<const Folder::Checkpoint>(*holdings_, end());
  const Callback<Ok> install = or_fail<Ok>(done, [this, taken, done](Ok) {
    folder_.checkpoint = taken;
    done(Ok{});
  });
  process_.after(timeline_.between(1ms, 50ms),
                 [=, this] { write_later(taken->position, install); });
}

void Disk::write_through(LogPosition position) {
  for (; synced_position() < position; unsynced_.pop_front()) {
    folder_.log.push_back(unsynced_.front());
  }
}

void Disk::write_later(LogPosition position, Callback<Ok> done) {
  const Duration longest = state_ == DiskState::kSlow   ? 800ms
                           : state_ == DiskState::kHung ? 200ms
                                                        : 4ms;
  const Duration delay = timeline_.between(200us, longest);
  process_.after(delay, [this, position, done = std::move(done)] {
    if (state_ == DiskState::kHung) return write_later(position, done);
    if (state_ == DiskState::kFull) return done(admit());
    write_through(position);
    done(Ok{});
  });
}

}  // namespace bloomgrid::sim
