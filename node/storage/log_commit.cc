#include "node/storage/log_commit.h"

#include <xxhash.h>

#include <cstring>

#include "node/storage/words.h"

namespace bloomgrid::node {
namespace {

enum Word { kChecksumWord, kFirstWord, kBodyWord, kHeaderWords };
constexpr std::size_t kHeaderBytes = kHeaderWords * kWordBytes;

std::size_t disk_bytes_of(std::uint64_t body_bytes) {
  return (kHeaderBytes + body_bytes + kLogBlockBytes - 1) / kLogBlockBytes * kLogBlockBytes;
}

std::uint64_t checksum_of(const char* commit, std::uint64_t body_bytes, NodeId node) {
  return XXH3_64bits_withSeed(commit + kWordBytes, kHeaderBytes - kWordBytes + body_bytes,
                              raw(node));
}

}  // namespace

void LogBatch::add(LogPosition position, const EncodedRecord& record) {
  if (bytes_.empty()) {
    bytes_.resize(kHeaderBytes);
    first_ = position;
    record_bytes_ = 0;
  }
  const std::uint64_t size = record.size();
  bytes_.append(reinterpret_cast<const char*>(&size), kWordBytes);
  bytes_.append(record.message).append(record.digests).append(record.marks);
  body_bytes_ = bytes_.size() - kHeaderBytes;
  record_bytes_ += size;
  last_ = position;
}

std::string_view LogBatch::seal(NodeId node) {
  bytes_.resize(disk_bytes_of(body_bytes_));
  const auto set = [&](Word index, std::uint64_t word) {
    std::memcpy(&bytes_[index * kWordBytes], &word, kWordBytes);
  };
  set(kFirstWord, first_);
  set(kBodyWord, body_bytes_);
  set(kChecksumWord, checksum_of(bytes_.data(), body_bytes_, node));
  return bytes_;
}

std::uint64_t LogBatch::overhead_bytes() const {
  return disk_bytes_of(body_bytes_) - record_bytes_;
}

std::optional<LogCommit> read_commit(std::string_view bytes, NodeId node) {
  if (bytes.size() < kHeaderBytes) return std::nullopt;
  const std::uint64_t body_bytes = word_at(bytes, kBodyWord);
  if (body_bytes > bytes.size() - kHeaderBytes ||
      word_at(bytes, kChecksumWord) != checksum_of(bytes.data(), body_bytes, node)) {
    return std::nullopt;
  }
  LogCommit commit{.first = word_at(bytes, kFirstWord), .disk_bytes = disk_bytes_of(body_bytes)};
  for (std::string_view body = bytes.substr(kHeaderBytes, body_bytes); body.size() >= kWordBytes;) {
    commit.records.push_back(body.substr(kWordBytes, word_at(body, 0)));
    body.remove_prefix(kWordBytes + commit.records.back().size());
  }
  return commit;
}

}  // namespace bloomgrid::node
