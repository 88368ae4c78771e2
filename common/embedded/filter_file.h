#pragma once

#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>

// The framing of a saved filter; docs/export-format.md gives the format.
namespace bloomgrid::embedded {

enum class FileKind : std::uint64_t { kPlanned = 1, kPlain = 2, kExtent = 3, kManifest = 4 };

// Throws kStorage if the stream fails.
class FileWriter {
 public:
  FileWriter(std::ostream& output, FileKind kind);

  void word(std::uint64_t value) { bytes(std::as_bytes(std::span(&value, 1))); }
  void bytes(std::span<const std::byte> piece);
  void text(std::string_view text) {
    word(text.size());
    bytes(std::as_bytes(std::span(text)));
  }
  void finish();

 private:
  std::ostream& output_;
  std::uint64_t checksum_ = 0;
};

// Reads the same pieces in the same order. Throws kDamaged, or kInvalid for a newer format.
class FileReader {
 public:
  explicit FileReader(std::istream& input);

  [[nodiscard]] FileKind kind() const { return kind_; }
  std::uint64_t word(std::uint64_t most = UINT64_MAX);
  void bytes(std::span<std::byte> piece);
  std::string text(std::size_t most);
  void finish();

 private:
  std::istream& input_;
  std::uint64_t checksum_ = 0;
  FileKind kind_{};
};

}  // namespace bloomgrid::embedded
