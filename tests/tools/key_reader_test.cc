#include "tools/input/key_reader.h"

#include <bloomgrid/error.h>
#include <bloomgrid/limits.h>
#include <gmock/gmock.h>

#include <fstream>

#include "tests/support/process.h"
#include "tests/support/scratch_dir.h"

namespace bloomgrid::tools {
namespace {

using namespace std::literals;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

constexpr std::size_t kBlock = ByteSource::kBlockBytes;

Strings keys_of(const std::string& bytes, KeyFileOptions options = {}) {
  const test::ScratchDir dir;
  options.path = dir.path() / "keys";
  std::ofstream(options.path) << bytes;
  KeyReader reader(options);
  Strings keys;
  for (KeyBatch batch; !reader.ended();) {
    reader.read(batch, 1s);
    keys.insert(keys.end(), batch.keys.begin(), batch.keys.end());
  }
  return keys;
}

std::string refusal_of(const std::string& bytes, const KeyFileOptions& options = {}) {
  try {
    keys_of(bytes, options);
    return "accepted";
  } catch (const Error& error) {
    return error.what();
  }
}

Strings phones_of(const std::string& table) { return keys_of(table, {.column = "phone"}); }
std::string table_refusal(const std::string& table) {
  return refusal_of(table, {.column = "phone"});
}

TEST(KeyFile, KeysAreExactBytes) {
  EXPECT_EQ(keys_of("007\nZoë\n a \n\"q\",x\ty\n"), (Strings{"007", "Zoë", " a ", "\"q\",x\ty"}));
}

TEST(KeyFile, MarksLineEndsAndEmptyLinesArePartOfNoKey) {
  for (const char* file : {"a\nb", "a\r\nb\r\n", "a\rb\r", "\n\na\r\n\r\n\nb\n\n", "\uFEFFa\nb\n",
                           "\uFEFF\r\na\r\n\uFEFFb"}) {
    EXPECT_EQ(keys_of(file), (Strings{"a", "b"})) << file;
  }
  EXPECT_EQ(keys_of(""), Strings{});
}

TEST(KeyFile, BlockBoundaryMayFallAnywhere) {
  for (std::size_t before = 0; before < 12; ++before) {
    const std::string filler(kBlock - before, 'x');
    const std::string file = filler + "\r\né€\r\nb\r\n";
    EXPECT_TRUE(keys_of(file) == (Strings{filler, "é€", "b"})) << before;
    EXPECT_TRUE(keys_of(file, {.encoding = "utf-8"}) == keys_of(file)) << before;
    EXPECT_THAT(refusal_of(file + "\xE9\n"), HasSubstr("line 4 ")) << before;
  }
}

TEST(KeyFile, KeyOverTheLimitIsRefusedWithItsLine) {
  const std::string longest(limits::kKeyBytes, 'x');
  EXPECT_TRUE(keys_of("a\n" + longest + "\r\n") == (Strings{"a", longest}));
  EXPECT_THAT(refusal_of("a\n\n" + longest + "x\n"), HasSubstr("line 3 is longer than 1.00 MiB"));
}

TEST(KeyFile, EndlessLineIsRefusedWithoutReadingItAll) {
  KeyReader reader({.path = "/dev/zero", .raw = true});
  KeyBatch batch;
  EXPECT_THROW(for (int i = 0; i < 3; ++i) reader.read(batch, 1s), Error);
}

TEST(KeyFile, EncodingIsConvertedToUtf8) {
  EXPECT_EQ(keys_of("Zo\xEB\r\n\x80", {.encoding = "windows-1252"}), (Strings{"Zoë", "€"}));
  for (const char* encoding : {"utf-16", "utf-16le"}) {
    EXPECT_EQ(keys_of("\xFF\xFE\xEB\0\r\0\n\0x\0"s, {.encoding = encoding}), (Strings{"ë", "x"}));
  }
  EXPECT_THAT(refusal_of("a\n\xE9\n", {.encoding = "ascii"}), HasSubstr("line 2 is not in the"));
  EXPECT_THAT(refusal_of("a\0b"s, {.encoding = "utf-16le"}), HasSubstr("line 1 is not in the"));
  EXPECT_THAT(refusal_of("a", {.encoding = "klingon"}), HasSubstr("unknown encoding \"klingon\""));
}

TEST(KeyFile, WhatIsNotUtf8TextIsRefusedWithItsLineAndTheRemedies) {
  const std::vector<std::pair<std::string, std::size_t>> cases = {
      {"\xFF\xFEx\0\n\0y\0\n\0"s, 1},
      {"x\0\n\0y\0\n\0"s, 1},
      {"Ann\nZo\xEB\n", 2},
      {std::string(kBlock, '\n') + "Zo\xEB\n", kBlock + 1},
      {test::run({"gzip"}, "a\nb\n").out, 1},
      {"PK\3\4\x14" + std::string(21, '\0') + "\x0F\0\0\0xl/workbook.xml"s, 1},
  };
  for (const auto& [file, line] : cases) {
    EXPECT_THAT(refusal_of(file),
                testing::ContainsRegex("line " + std::to_string(line) +
                                       " is not UTF-8 text.*--encoding.*utf-16.*workbook.*--raw"));
  }
}

TEST(KeyFile, RawTakesAnyBytes) {
  EXPECT_EQ(keys_of("Zo\xEB\r\n\0\xFF\n"s, {.raw = true}), (Strings{"Zo\xEB", "\0\xFF"s}));
}

TEST(KeyColumn, IsFoundHoweverTheTableWasSaved) {
  for (const char* table : {
           "id,phone\n1,007\n2,+44 20\n",
           "\uFEFFPHONE;id\r\n007;1,5\r\n+44 20;2",
           "id\tPhone\r5\" nail\t007\r2\t+44 20\r",
           "\"id\";\"phone\"\n\"a;\"\"b\"\"\";\"007\"\n\"two\n\nlines\";\"+44 20\"\n",
           "Phone list, 2024\n\n,,\nid,phone,note\n1,007,\n\n,,\n3,,x\n2,+44 20\n",
           "\"customer\nid\",phone\n1,007,,\n2,+44 20\n",
           "id, phone\n1, 007\n2, \"+44 20\"\n",
           "phone\n007\n+44 20\n",
       }) {
    EXPECT_EQ(phones_of(table), (Strings{"007", "+44 20"})) << table;
  }
  EXPECT_EQ(keys_of("id,TÉLÉPHONE\n1,2\n", {.column = "téléphone"}), Strings{"2"});
}

TEST(KeyColumn, CellsAreExactBytes) {
  EXPECT_EQ(phones_of("id,phone\n1, a \n2,\"b,\"\"c\"\"\"\n3,Phone\n"),
            (Strings{" a ", "b,\"c\"", "Phone"}));
}

TEST(KeyColumn, QuotedCellMaySpanBlocks) {
  EXPECT_EQ(phones_of("phone,note\n1,\"" + std::string(kBlock, '\n') + "\"\n2,x\n"),
            (Strings{"1", "2"}));
}

TEST(KeyColumn, AmbiguousTableIsRefusedWithLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"title\nphone,Phone\n1,2\n", "line 2 has more than one column \"phone\""},
      {"phone,id\n1,\"a\n2,b\n", "line 2 opens a quote"},
      {"phone,id\n1,\"a\n2,\"b\"\n3,c\n", "line 2 opens a quote"},
      {"phone,id\n1,\"" + std::string(2 * limits::kKeyBytes, '\n') + "\"", "line 2 opens a quote"},
      {"phone,id\n\"1,a\n2\",b\n", "line 2 has a line break"},
      {"id,phone\n1,2\n\n3\n", "line 4 ends after cell 1"},
      {"name,phone\nLee, Ann,007\n", "line 2 has more cells than the header on line 1"},
      {"Phone\nid;phone\n1;007\n", "line 2 has more cells than the header on line 1"},
  };
  for (const auto& [table, cause] : cases) EXPECT_THAT(table_refusal(table), HasSubstr(cause));
}

TEST(KeyColumn, MissingColumnNamesThoseSeen) {
  EXPECT_THAT(
      table_refusal("Customers\nid;mobile\n1;2\n"),
      HasSubstr("no row holds a column \"phone\"; the columns seem to be \"id\", \"mobile\""));
  EXPECT_THAT(table_refusal(""), HasSubstr("no row holds a column \"phone\""));
}

}  // namespace
}  // namespace bloomgrid::tools
