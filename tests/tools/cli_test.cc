// The built binary, against a real server.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <cmath>
#include <csignal>
#include <fstream>

#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

Words command(Words words) {
  words.insert(words.begin(), bloomgrid_binary());
  return words;
}

std::string numbers(int first, int count) {
  std::string lines;
  for (int i = first; i < first + count; ++i) lines += std::to_string(i) + "\n";
  return lines;
}

std::int64_t occurrences(std::string_view text, std::string_view part) {
  std::int64_t count = 0;
  for (auto at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string output_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  return outcome.out;
}

boost::json::value json_of(const Outcome& outcome) {
  return boost::json::parse(output_of(outcome));
}

void expect_error(const Outcome& outcome, const std::string& cause) {
  EXPECT_THAT(outcome.status, testing::AnyOf(1, 2)) << outcome.err;
  EXPECT_THAT(outcome.err, testing::MatchesRegex("bloomgrid: [^\n]+\n"));
  EXPECT_THAT(outcome.err, HasSubstr(cause));
}

TEST(CommandLine, PlanIsWithinFourPercentOfTheTextbook) {
  const auto plan =
      json_of(run(command({"plan", "--capacity", "1.4e9", "--error-rate", "0.2%", "--json"})));
  EXPECT_EQ(plan.at("textbook_bits"), 18'108'849'536);
  EXPECT_EQ(plan.at("textbook_hashes"), 9);
  EXPECT_NEAR(plan.at("bits").to_number<double>() / 18'108'849'536, 1, 0.04);
  EXPECT_GT(plan.at("next_layer").at("bytes").as_int64(), plan.at("bytes").as_int64());

  const Words fixed = {"plan", "--capacity=1_400_000_000", "--error-rate=0.002", "--no-grow"};
  EXPECT_THAT(output_of(run(command(fixed))),
              testing::AllOf(HasSubstr("18,108,849,536"), HasSubstr("refuses new keys")));
}

TEST(CommandLine, EveryCommandHasHelpWithAnExample) {
  for (const std::string name :
       {"serve", "plan", "create", "add", "check", "dedupe", "info", "list", "clear", "drop"}) {
    EXPECT_THAT(output_of(run(command({name, "--help"}))), HasSubstr("bloomgrid " + name + " "));
  }
  EXPECT_THAT(output_of(run(command({"--version"}))), testing::MatchesRegex("bloomgrid [0-9.]+\n"));
}

TEST(CommandLine, BadArgumentsAreNamed) {
  const auto plan = [](const std::string& flag) {
    return run(command({"plan", "--capacity=1k", "--error-rate=1%", "--no-grow", flag}));
  };
  expect_error(run(command({})), "no command");
  expect_error(run(command({"pan"})), "unknown command \"pan\"");
  expect_error(run(command({"plan", "--capacity=1k"})), "--error-rate is required");
  expect_error(plan("--jason"), "unknown flag \"--jason\"");
  expect_error(plan("--layout=slow"), "--layout: choose balanced, fast or classic, not \"slow\"");
  expect_error(plan("--expansion=4"), "--no-grow");
  expect_error(plan("--window"), "\"--window\" needs a value; see 'bloomgrid plan --help'");
  expect_error(plan("--capacity=2k"), "--capacity: give it only once");
  expect_error(run(command({"plan", "--capcity", "1k"})), "unknown flag \"--capcity\"");
}

TEST(CommandLine, FlagsThatCannotWorkExitWithTwoBeforeAnyServerIsAsked) {
  for (const Words& words : {Words{"create", "f"},
                             {"add", "f", "key", "--file=keys"},
                             {"list", "--server=localhost"},
                             {"bench", "--kernel", "--coroutines"},
                             {"cluster", "rebalance", "--cancel", "--dry-run"}}) {
    EXPECT_EQ(run(command(words)).status, 2) << words[0];
  }
}

TEST(CommandLine, AnotherCommandsVariableIsIgnored) {
  EXPECT_THAT(output_of(run({"/usr/bin/env", "BLOOMGRID_LOG_FORMAT=xml", bloomgrid_binary(),
                             "bench", "keys", "--count=1"})),
              testing::MatchesRegex("[0-9]+\n"));
}

TEST(CommandLine, NoServerIsNamed) {
  // Bound but not listening: ours, and sure to refuse.
  const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof bound;
  ASSERT_EQ(bind(fd, reinterpret_cast<sockaddr*>(&bound), size), 0);
  ASSERT_EQ(getsockname(fd, reinterpret_cast<sockaddr*>(&bound), &size), 0);
  const std::string address = fmt::format("127.0.0.1:{}", ntohs(bound.sin_port));

  const Outcome outcome = run(command({"check", "f", "a", "--server", address, "--timeout=200ms"}));
  expect_error(outcome, address);
  EXPECT_EQ(outcome.out, "");

  const TestServer server;
  EXPECT_EQ(
      output_of(run(command({"list", "--json", "--server", address + "," + server.address()}))),
      "[]\n");
  close(fd);
}

// A server with one filter, "f", so sparse that it gives no false positive.
class Cli : public testing::Test {
 protected:
  Cli() { output_of(cli({"create", "f", "--capacity=1M", "--error-rate=1e-9"})); }

  [[nodiscard]] ProcessOptions with_server(bool terminal = false) const {
    return {.env = {"BLOOMGRID_SERVER=" + server.address()}, .terminal = terminal};
  }
  [[nodiscard]] Outcome cli(const Words& words, std::string_view input = {}) const {
    return run(command(words), input, with_server());
  }
  [[nodiscard]] Outcome on_terminal(const Words& words, std::string_view typed = {}) const {
    return run(command(words), typed, with_server(true));
  }
  // $0 is the binary.
  [[nodiscard]] Outcome shell(const std::string& script) const {
    return run({"sh", "-c", script, bloomgrid_binary()}, {}, with_server());
  }
  [[nodiscard]] std::string file(const std::string& bytes) const {
    std::string path = scratch.path() / "keys";
    std::ofstream(path) << bytes;
    return path;
  }
  [[nodiscard]] boost::json::value inserted() const {
    return json_of(cli({"info", "f", "--json"})).at("inserted");
  }

  TestServer server{{"--max-memory=256MiB"}};
  ScratchDir scratch;
};

TEST_F(Cli, AddedKeysAreFoundAfterACrash) {
  EXPECT_THAT(output_of(cli({"add", "f", "007", "Zoë", "007"})),
              HasSubstr("added 3 keys: 2 new, 1 seen"));
  server.restart();
  EXPECT_EQ(output_of(cli({"check", "f", "7", "007", "zoë", "Zoë"})),
            "7\tno\n007\tmaybe\nzoë\tno\nZoë\tmaybe\n");
}

TEST_F(Cli, AnyArgumentCanBeAKey) {
  EXPECT_EQ(
      output_of(cli({"check", "f", "[a,b]", "++", "%%", "{}", "", "list", "-5", "--", "--json"})),
      "[a,b]\tno\n++\tno\n%%\tno\n{}\tno\n\tno\nlist\tno\n-5\tno\n--json\tno\n");
}

TEST_F(Cli, FileNameInPlaceOfAKeyIsWarnedOf) {
  const Outcome outcome = cli({"add", "f", file("a\nb\n")});
  EXPECT_THAT(outcome.out, HasSubstr("added 1 key"));
  EXPECT_THAT(outcome.err, HasSubstr("give --file"));
}

TEST_F(Cli, KeysFromFilesAreTheKeysThatOthersType) {
  output_of(cli({"add", "f", "--file", file("\uFEFFa\r\n\r\nb")}));
  output_of(cli({"add", "f", "--column=name", "--encoding=latin1"}, "id;Name\r\n1;Zo\xEB\r\n"));
  output_of(cli({"add", "f", "--raw"}, "\xFF\n"));
  EXPECT_EQ(output_of(cli({"check", "f", "a", "b", "Zoë", "\xFF"})),
            "a\tmaybe\nb\tmaybe\nZoë\tmaybe\n\xFF\tmaybe\n");
  EXPECT_EQ(inserted(), 4);
  EXPECT_THAT(cli({"add", "f"}, "c \n").err, HasSubstr("kept as part of 1 key, such as \"c \""));
}

TEST_F(Cli, RenameReplacesOnlyIfTold) {
  output_of(cli({"create", "g", "--capacity=1k", "--error-rate=1e-9"}));
  output_of(cli({"add", "g", "ant"}));
  expect_error(cli({"rename", "g", "f"}), "--replace");
  expect_error(cli({"rename", "h", "f"}), "no filter named \"h\"");
  EXPECT_EQ(output_of(cli({"rename", "g", "f", "--replace"})), "renamed \"g\" to \"f\"\n");
  EXPECT_EQ(output_of(cli({"check", "f", "ant"})), "ant\tmaybe\n");
}

TEST_F(Cli, ExpireIsSetAndUndone) {
  EXPECT_EQ(output_of(cli({"expire", "f", "36h"})), "\"f\" expires in 1d 12h\n");
  EXPECT_THAT(output_of(cli({"info", "f"})), testing::ContainsRegex("expires in +1d 1"));
  output_of(cli({"expire", "f", "never"}));
  EXPECT_THAT(output_of(cli({"info", "f"})), testing::Not(HasSubstr("expires")));
  expect_error(cli({"expire", "f", "soon"}), "soon");
}

TEST_F(Cli, FiltersAreCopiedMergedAndMovedThroughFilesAndPipes) {
  const std::string path = scratch.path() / "f.bloom";
  const std::string folder = scratch.path() / "backup";
  output_of(cli({"add", "f", "ant"}));
  EXPECT_THAT(output_of(cli({"export", "f", path})), HasSubstr("exported"));
  expect_error(cli({"export", "missing", path}), "no filter");
  expect_error(cli({"export", "f", "/dev/full"}), "No space left");
  expect_error(cli({"import", "f", path}), "--replace");
  expect_error(cli({"import", "g", scratch.path()}), "Is a directory");
  output_of(cli({"import", "filed", path}));
  output_of(shell("$0 export f - | $0 import piped -"));
  output_of(cli({"add", "piped", "bee"}));
  EXPECT_EQ(output_of(cli({"merge", "both", "filed", "piped"})),
            "made \"both\", with about 2 keys\n");
  EXPECT_EQ(json_of(cli({"overlap", "f", "both", "--json"})).at("shared"), 1);
  output_of(cli({"copy", "both", "f", "--replace"}));
  EXPECT_EQ(json_of(cli({"backup", folder, "--json"})).at("filters"), 4);
  output_of(cli({"clear", "f", "--yes"}));
  expect_error(cli({"restore", folder}), "--skip-existing or --replace");
  output_of(cli({"restore", folder, "--replace"}));
  EXPECT_EQ(output_of(cli({"check", "f", "ant", "bee"})), "ant\tmaybe\nbee\tmaybe\n");
}

TEST_F(Cli, DedupeOnAWindowPassesALineAgainOnceItsWindowIsOver) {
  expect_error(cli({"create", "w", "--capacity=1k", "--error-rate=1e-6", "--window=10ms"}),
               "1 second");
  output_of(cli({"create", "w", "--capacity=1k", "--error-rate=1e-6", "--window=1s"}));
  EXPECT_EQ(shell("(printf 'a\\na\\n'; sleep 3; echo a) | $0 dedupe w").out, "a\na\n");
}

TEST_F(Cli, CheckAnswersALongStreamInOrder) {
  const auto added = json_of(cli({"add", "f", "--json"}, numbers(0, 400'000)));
  EXPECT_EQ(added.at("keys"), 400'000);
  EXPECT_EQ(added.at("new"), 400'000);

  const std::string path = file(numbers(0, 900'000));
  std::string expected;
  for (int i = 0; i < 900'000; ++i) {
    expected += std::to_string(i) + (i < 400'000 ? "\tmaybe\n" : "\tno\n");
  }
  EXPECT_TRUE(output_of(cli({"check", "f", "--file", path})) == expected);
  EXPECT_THAT(output_of(cli({"check", "f", "--file", path, "--count"})),
              testing::StartsWith("checked 900,000 keys: 400,000 maybe, 500,000 no"));
}

TEST_F(Cli, JsonIsValidForAnyBytes) {
  const std::string odd = "a\"\t\xFF";
  const auto verdict = json_of(cli({"check", "f", odd, "--json"}));
  EXPECT_EQ(verdict.at("key"), "a\"\t\uFFFD");
  EXPECT_EQ(verdict.at("key_hex"), "612209ff");
  EXPECT_EQ(verdict.at("answer"), "no");

  output_of(cli({"create", odd, "--capacity=10", "--error-rate=1%"}));
  EXPECT_EQ(json_of(cli({"list", "--json"})).at(0).at("name_hex"), "612209ff");
  EXPECT_THAT(output_of(cli({"list"})), HasSubstr(R"("a\"\t\xff")"));
}

TEST_F(Cli, InfoShowsParametersAndFill) {
  output_of(cli({"create", "g", "--capacity=10k", "--error-rate=1%", "--layout=classic",
                 "--partitions=2", "--expansion=4"}));
  output_of(cli({"add", "g"}, numbers(0, 5'000)));
  const auto info = json_of(cli({"info", "g", "--json"}));
  EXPECT_EQ(info.at("capacity"), 10'000);
  EXPECT_EQ(info.at("error_rate").as_double(), 0.01);
  EXPECT_EQ(info.at("layout"), "classic");
  EXPECT_EQ(info.at("partitions"), 2);
  EXPECT_EQ(info.at("expansion"), 4);
  EXPECT_EQ(info.at("layers"), 1);
  EXPECT_NEAR(info.at("estimated_count").to_number<double>(), 5'000, 200);
  for (const char* field : {"bits", "hashes", "inserted", "fill_ratio", "estimated_error_rate"}) {
    EXPECT_GT(info.at(field).to_number<double>(), 0) << field;
  }
  EXPECT_THAT(output_of(cli({"info", "g"})), testing::ContainsRegex("capacity +10,000\n"));
}

TEST_F(Cli, CreateLeavesAnExistingFilterAlone) {
  output_of(cli({"add", "f", "a"}));
  expect_error(cli({"create", "f", "--capacity=1M", "--error-rate=1e-9"}), "\"f\"");
  output_of(cli({"create", "f", "--capacity=1M", "--error-rate=1e-9", "--if-not-exists"}));
  const Outcome other = cli({"create", "f", "--capacity=5", "--error-rate=1%", "--if-not-exists"});
  EXPECT_EQ(other.status, 0);
  EXPECT_THAT(other.err, testing::ContainsRegex("other parameters.*1,000,000 keys"));
  EXPECT_EQ(inserted(), 1);
}

TEST_F(Cli, BadInputIsNamedAndLeavesNothingHalfMade) {
  for (const char* rate : {"0", "1", "1.5", "-0.1", "100%"}) {
    expect_error(cli({"create", "g", "--capacity=10", "--error-rate", rate}), "--error-rate");
  }
  expect_error(cli({"create", "g", "--capacity=0", "--error-rate=1%"}), "--capacity");
  expect_error(cli({"create", "g", "--capacity=1.4e9", "--error-rate=1%"}), "memory");
  for (const char* verb : {"add", "check", "dedupe", "info", "clear", "drop"}) {
    expect_error(cli({verb, "g", "--yes"}), "\"g\"");
  }
  expect_error(cli({"add", "f", "--file", scratch.path() / "missing"}), "No such file");
  expect_error(cli({"add", "f", "--file", scratch.path()}), "Is a directory");
  expect_error(cli({"add", "f", "--file", file("Ann\nZo\xEB\n")}), "line 2 is not UTF-8");
  expect_error(cli({"add", "f", "a", "--file", file("b\n")}), "--file");

  EXPECT_EQ(json_of(cli({"list", "--json"})).as_array().size(), 1U);
  EXPECT_EQ(inserted(), 0);
}

TEST_F(Cli, FailedAddSaysHowFarItGot) {
  Process add(command({"add", "f"}), with_server());
  add.feed("a\nb\n");
  add.wait_until([&] { return inserted() == 2; });
  add.feed("\xFF\n");
  expect_error(add.wait(), "stored the first 2 keys; running this again is safe");
}

TEST_F(Cli, DestroyingDataNeedsAYes) {
  for (const char* verb : {"clear", "drop"}) {
    output_of(cli({"add", "f", "a"}));
    expect_error(cli({verb, "f"}, "y\n"), "--yes");
    EXPECT_EQ(on_terminal({verb, "f"}, "n\n").status, 1);
    EXPECT_EQ(on_terminal({verb, "f"}, "\n").status, 1);
    EXPECT_EQ(inserted(), 1);
  }
  const Outcome cleared = on_terminal({"clear", "f"}, "y\n");
  EXPECT_THAT(cleared.err, HasSubstr("Really clear \"f\""));
  EXPECT_EQ(cleared.status, 0);
  EXPECT_EQ(output_of(cli({"check", "f", "a"})), "a\tno\n");
  output_of(cli({"drop", "f", "--yes"}));
  EXPECT_EQ(output_of(cli({"list", "--json"})), "[]\n");
}

TEST_F(Cli, ProgressShowsOnlyOnATerminal) {
  const Words add = {"add", "f", "--file", file(numbers(0, 200'000))};
  EXPECT_THAT(on_terminal(add).err, testing::ContainsRegex("#.*%.*keys/s.* left"));
  EXPECT_EQ(cli(add).err, "");
}

TEST_F(Cli, DedupePassesEachLineOnceInOrder) {
  const std::string first = numbers(0, 200'000);
  EXPECT_TRUE(output_of(cli({"dedupe", "f"}, first + first)) == first);
  EXPECT_EQ(output_of(cli({"dedupe", "f"}, "b\n7\na\r\nb\nc")), "b\na\nc\n");
}

TEST_F(Cli, SlowPipeIsAnsweredLineByLine) {
  Process dedupe(command({"dedupe", "f"}), with_server());
  Process check(command({"check", "f"}), with_server());
  dedupe.feed("a\nb");
  dedupe.wait_until([&] { return dedupe.out() == "a\n"; });
  check.feed("a\n");
  check.wait_until([&] { return check.out() == "a\tmaybe\n"; });
  dedupe.feed("c\na\n");
  dedupe.wait_until([&] { return dedupe.out() == "a\nbc\n"; });
  dedupe.close_input();
  EXPECT_EQ(output_of(dedupe.wait()), "a\nbc\n");
}

TEST_F(Cli, LostServerIsAnErrorAndNeverANo) {
  output_of(cli({"add", "f", "a"}));
  Process check(command({"check", "f", "--timeout=2s"}), with_server());
  check.feed("a\n");
  check.wait_until([&] { return !check.out().empty(); });
  server.kill();
  check.feed("a\n");
  const Outcome outcome = check.wait();
  expect_error(outcome, server.address());
  EXPECT_EQ(outcome.out, "a\tmaybe\n");
}

TEST_F(Cli, DedupeIntoAFullFilterWritesEveryLineItRecorded) {
  output_of(cli({"create", "g", "--capacity=100k", "--error-rate=1e-9", "--no-grow"}));
  const Outcome outcome = cli({"dedupe", "g", "--file", file(numbers(0, 500'000))});
  expect_error(outcome, "got no answer");
  EXPECT_GE(occurrences(outcome.out, "\n"), 100'000);
  EXPECT_EQ(json_of(cli({"info", "g", "--json"})).at("inserted"), occurrences(outcome.out, "\n"));
}

TEST_F(Cli, InterruptedDedupeWritesEveryLineItRecorded) {
  Process dedupe(command({"dedupe", "f"}), with_server());
  dedupe.feed(numbers(0, 500'000));
  dedupe.signal(SIGINT);
  const Outcome outcome = dedupe.wait();
  expect_error(outcome, "interrupted");
  EXPECT_EQ(inserted(), occurrences(outcome.out, "\n"));
}

TEST_F(Cli, FullDiskIsAnErrorButAClosedPipeIsQuiet) {
  expect_error(shell("$0 check f a >/dev/full"), "No space left");
  EXPECT_EQ(output_of(shell("$0 check f --file " + file(numbers(0, 200'000)) + " | head -1")),
            "0\tno\n");
}

TEST_F(Cli, RealWordsAreAllFoundAndTheRateHolds) {
  const std::string list = "/usr/share/dict/american-english-insane";
  std::ifstream in(list);
  std::string others;
  std::int64_t words = 0;
  for (std::string word; std::getline(in, word); ++words) others += word + "#\n";
  ASSERT_GT(words, 600'000) << "install wamerican-insane";
  const double expected = 0.002 * static_cast<double>(words);
  const auto most_false = static_cast<std::int64_t>(expected + 5 * std::sqrt(expected));
  const std::string other_list = file(others);

  output_of(cli({"create", "w", "--capacity", std::to_string(words), "--error-rate=0.2%"}));
  EXPECT_EQ(json_of(cli({"add", "w", "--file", list, "--json"})).at("keys"), words);

  const auto found_by_cli = [&](const std::string& path) {
    return json_of(cli({"check", "w", "--file", path, "--count", "--json"})).at("maybe").as_int64();
  };
  const auto found_by_redis = [&](const std::string& path) {
    const std::string replies = output_of(
        shell(fmt::format("xargs -a {} -d '\\n' redis-cli -h 127.0.0.1 -p {} BF.MEXISTS w", path,
                          server.resp_port())));
    EXPECT_EQ(occurrences(replies, "\n"), words);
    return occurrences(replies, "1\n");
  };
  EXPECT_EQ(found_by_cli(list), words);
  EXPECT_EQ(found_by_redis(list), words);
  EXPECT_LE(found_by_cli(other_list), most_false);
  EXPECT_EQ(found_by_redis(other_list), found_by_cli(other_list));
}

}  // namespace
}  // namespace bloomgrid::test
