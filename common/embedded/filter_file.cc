#include "common/embedded/filter_file.h"

#include <istream>
#include <ostream>

#include "common/filter/digest.h"

namespace bloomgrid::embedded {
namespace {

constexpr std::uint64_t kMagic = 0x4452474d4f4f4c42;  // "BLOOMGRD"
constexpr std::uint64_t kFormat = 1;

std::uint64_t chain(std::uint64_t checksum, std::span<const std::byte> piece) {
  return hash_key({reinterpret_cast<const char*>(piece.data()), piece.size()}, {.seed = checksum});
}

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorCode::kDamaged, cause); }

}  // namespace

FileWriter::FileWriter(std::ostream& output, FileKind kind) : output_(output) {
  word(kMagic);
  word(kFormat);
  word(static_cast<std::uint64_t>(kind));
}

void FileWriter::bytes(std::span<const std::byte> piece) {
  checksum_ = chain(checksum_, piece);
  output_.write(reinterpret_cast<const char*>(piece.data()), std::ssize(piece));
}

void FileWriter::finish() {
  word(checksum_);
  if (!output_.flush()) throw Error(ErrorCode::kStorage, "the filter could not be written");
}

FileReader::FileReader(std::istream& input) : input_(input) {
  if (!input) throw Error(ErrorCode::kStorage, "the filter's stream cannot be read");
  if (word() != kMagic) refuse("this is not a saved Bloomgrid filter");
  if (word() != kFormat)
    throw Error(ErrorCode::kInvalid, "the filter was saved by a newer Bloomgrid");
  kind_ = FileKind{word()};
}

std::uint64_t FileReader::word(std::uint64_t most) {
  std::uint64_t value = 0;
  bytes(std::as_writable_bytes(std::span(&value, 1)));
  if (value > most) refuse("the saved filter is damaged");
  return value;
}

void FileReader::bytes(std::span<std::byte> piece) {
  if (!input_.read(reinterpret_cast<char*>(piece.data()), std::ssize(piece)))
    refuse("the saved filter is cut short");
  checksum_ = chain(checksum_, piece);
}

std::string FileReader::text(std::size_t most) {
  std::string text(word(most), '\0');
  bytes(std::as_writable_bytes(std::span(text)));
  return text;
}

void FileReader::finish() {
  const std::uint64_t expected = checksum_;
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  std::ignore = word() + expected;  // a fuzzer could not get past it
#else
  if (word() != expected) refuse("the saved filter fails its checksum");
#endif
}

}  // namespace bloomgrid::embedded
