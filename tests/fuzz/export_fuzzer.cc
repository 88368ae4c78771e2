// What `import`, BF.LOADCHUNK and the embedded filter read. The `fuzz` preset lets any checksum
// pass.

#include <sstream>

#include "common/embedded/chunks.h"
#include "common/filter/partitioned_filter.h"
#include "common/filter/union.h"
#include "common/filter/window.h"
#include "tests/fuzz/fuzz.h"

namespace bloomgrid::test {
namespace {

void require_stored(const PartitionedFilter& filter, const Extent& extent) {
  const Extent read = read_extent(filter, extent.id);
  Union both(filter.plan());
  require(read.layer_count >= extent.layer_count &&
              both.join(std::array{read, extent}).bytes == read.bytes,
          "an extent reads back with all its bits");
}

void load(std::istream& input) {
  embedded::FileReader first(input);
  const embedded::Head head = embedded::read_head(first);
  Arena arena(std::uint64_t{8} << 20);
  PartitionedFilter own(own_plan(head.plan), arena);
  PartitionedFilter generations(head.plan, arena);
  embedded::ExtentReader extents(input, head);
  while (const std::optional<Extent> extent = extents.next()) {
    PartitionedFilter& filter = extent->id.generation == 0 ? own : generations;
    merge_extent(filter, *extent);
    require_stored(filter, *extent);
    const Digest key = digest_in(extent->id.partition, head.plan.spec.partitions);
    Mark mark;
    filter.add({&key, 1}, {&mark, 1});
    require(mark != Mark::not_held(), "an extent's stand-in is in its partition");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  std::istringstream stream{std::string(input)};
  accepts([&] { load(stream); });
}

}  // namespace bloomgrid::test
