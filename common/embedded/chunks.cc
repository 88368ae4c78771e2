#include "common/embedded/chunks.h"

#include <bloomgrid/error.h>
#include <zstd.h>

#include <bit>

#include "common/filter/digest.h"

namespace bloomgrid::embedded {
namespace {

// Finds the runs of zeros in a sparse filter, and wastes little time on a full one, which is noise.
constexpr int kCompressionLevel = -1;
// Of generations or keys. It keeps sums of them within 64 bits.
constexpr std::uint64_t kMostOfAnything = std::uint64_t{1} << 50;

template <typename... Values>
void write_words(FileWriter& chunk, Values... values) {
  (chunk.word(static_cast<std::uint64_t>(values)), ...);
}

template <typename... Fields>
void read_words(FileReader& chunk, Fields&... fields) {
  ((fields = static_cast<Fields>(chunk.word(UINT64_MAX >> (64 - 8 * sizeof(Fields))))), ...);
}

Error damaged(const std::string& cause) { return {ErrorCode::kDamaged, cause}; }

std::string compress(std::string_view bytes) {
  if (bytes.empty()) return {};
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) throw Error(ErrorCode::kNoMemory, ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::string decompress(std::string_view frame) {
  if (frame.empty()) return {};
  const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  std::string bytes(size <= kExtentBytes ? size : 0, '\0');
  if (bytes.empty() ||
      ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) != bytes.size()) {
    throw damaged("the saved filter's bits cannot be decompressed");
  }
  return bytes;
}

}  // namespace

void write_chunk(std::ostream& output, const Head& head) {
  FileWriter chunk(output, FileKind::kPlanned);
  const auto& [spec, shape] = head.plan;
  write_words(chunk, head.source, spec.capacity, std::bit_cast<std::uint64_t>(spec.error_rate),
              spec.layout, spec.expansion, spec.partitions, spec.bits, spec.hashes,
              spec.window_millis);
  write_words(chunk, shape.lines, shape.key_limit, shape.lines_per_key, shape.bits_per_line);
  write_words(chunk, head.hashing.function, head.hashing.seed);
  chunk.text(head.hashing.name);
  chunk.finish();
}

void write_chunk(std::ostream& output, std::uint64_t source, const Extent& extent) {
  FileWriter chunk(output, FileKind::kExtent);
  write_words(chunk, source, extent.id.packed(), extent.id.generation, extent.next.packed(),
              extent.next.generation, extent.layer_count);
  chunk.text(compress(extent.bytes));
  chunk.finish();
}

Head read_head(FileReader& chunk) {
  if (chunk.kind() == FileKind::kPlain) {
    throw Error(ErrorCode::kInvalid,
                "the filter was made by callables that choose its bits, which only its own program "
                "has");
  }
  if (chunk.kind() != FileKind::kPlanned) throw damaged("the saved filter lacks its first chunk");
  Head head;
  auto& [spec, shape] = head.plan;
  std::uint64_t rate_bits = 0;
  read_words(chunk, head.source, spec.capacity, rate_bits, spec.layout, spec.expansion,
             spec.partitions, spec.bits, spec.hashes, spec.window_millis);
  spec.error_rate = std::bit_cast<double>(rate_bits);
  read_words(chunk, shape.lines, shape.key_limit, shape.lines_per_key, shape.bits_per_line);
  Hashing& hashing = head.hashing;
  read_words(chunk, hashing.function, hashing.seed);
  hashing.name = chunk.text(UINT16_MAX);
  chunk.finish();
  validate(head.plan);
  choose_hashing({hashing.function, hashing.seed, hashing.name}, 0);
  return head;
}

Extent read_extent(FileReader& chunk, std::uint64_t source) {
  if (chunk.kind() != FileKind::kExtent)
    throw damaged("a chunk of the saved filter is out of place");
  const bool belongs = chunk.word() == source;
  const auto read_id = [&chunk] {
    const std::uint64_t packed = chunk.word(ExtentId{kMaxPartitions}.packed());
    return ExtentId::unpack(packed, chunk.word(kMostOfAnything));
  };
  Extent extent{.id = read_id(), .next = read_id(), .layer_count = chunk.word(kMostOfAnything)};
  const std::string frame = chunk.text(ZSTD_COMPRESSBOUND(kExtentBytes));
  chunk.finish();
  if (!belongs) throw damaged("a chunk belongs to another filter");
  if (extent.next <= extent.id) throw damaged("a chunk of the saved filter is out of place");
  extent.bytes = decompress(frame);
  return extent;
}

std::optional<Extent> ExtentReader::next() {
  if (expected_.ends(head_.plan)) return std::nullopt;
  FileReader chunk(input_);
  Extent extent = read_extent(chunk, head_.source);
  if (extent.id != expected_)
    throw damaged("a chunk of the saved filter is missing or out of place");
  validate(extent, head_.plan);
  expected_ = extent.next;
  return extent;
}

}  // namespace bloomgrid::embedded
