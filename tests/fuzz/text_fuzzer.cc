// What people type, and files of keys. The first byte chooses which, and a file's options.

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/base/token_file.h"
#include "common/base/units.h"
#include "common/net/address.h"
#include "tests/fuzz/fuzz.h"
#include "tools/input/key_reader.h"

namespace bloomgrid::test {
namespace {

void parse_values(std::string_view text) {
  accepts([&] {
    const std::uint64_t count = parse_count(text);
    require(parse_count(format_count(count)) == count, "a count reads back as it is shown");
  });
  accepts([&] {
    const double rate = parse_rate(text);
    require(rate > 0 && rate < 1, "a rate is between 0 and 1");
  });
  accepts([&] { format_bytes(parse_bytes(text)); });
  accepts([&] { require(parse_duration(text).count() > 0, "a duration is positive"); });
  accepts([&] {
    const std::string shown = net::Address::parse(text).text();
    require(net::Address::parse(shown).text() == shown, "an address reads back as it is shown");
  });
  accepts([&] { require(!parse_tokens(text, "input").empty(), "there is a token"); });
  require(quote(text).find_first_of("\r\n\x1b") == std::string::npos, "quoted text is harmless");
}

void read_keys(std::string_view bytes, unsigned choice) {
  static const int file = memfd_create("keys", 0);
  require(
      ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
      "the file is written");
  tools::KeyFileOptions options{.path = "/proc/self/fd/" + std::to_string(file)};
  options.raw = (choice & 1U) != 0;
  if ((choice & 2U) != 0) options.column = "key";
  if ((choice & 4U) != 0) options.encoding = (choice & 8U) != 0 ? "UTF-16" : "ISO-8859-1";
  accepts([&] {
    tools::KeyBatch batch;
    for (tools::KeyReader reader(options); !reader.ended();) {
      reader.read(batch, std::chrono::seconds(1));
      for (const std::string_view key : batch.keys) {
        const bool one_line = key.find_first_of("\r\n") == std::string_view::npos;
        require(options.column || (one_line && !key.empty()), "a key is a line with text in it");
      }
    }
  });
}

}  // namespace

void fuzz(std::string_view input) {
  const unsigned choice = take_byte(input);
  choice % 2 == 0 ? parse_values(input) : read_keys(input, choice / 2);
}

}  // namespace bloomgrid::test
