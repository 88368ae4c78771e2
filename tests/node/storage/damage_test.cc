#include <gmock/gmock.h>
#include <xxhash.h>

#include <cstring>
#include <random>

#include "node/storage/log_commit.h"
#include "node/storage/page_store.h"
#include "tests/node/storage/test_node.h"

namespace bloomgrid::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::size_t kBlock = node::kLogBlockBytes;

// A stopped node with every kind of file: segments and manifests of two checkpoints, and after
// them a log of three files, each with three commits of one block.
class Damage : public testing::Test {
 protected:
  Damage() {
    TestNode node;
    node.start();
    node.create(kFilter, 400'000, 4);
    node.add(kFilter, 1, 2000);
    node.checkpoint();
    node.add(kFilter, 2, 100);
    older = node.disk().synced();
    node.create(kOther, 100);
    node.checkpoint();
    for (std::uint64_t seed = 3; seed < 6; ++seed) {
      node.start();
      node.add(kFilter, seed, 20);
      node.add(kOther, seed, 20);
      node.add(kOther, seed, 30);
    }
    acknowledged = node.state();
    after_power_cut = node.disk().synced();
    node.stop();
    files = node.image();
  }

  void expect_refusal(const std::string& cause) const {
    EXPECT_THAT(error_of([&] { state_of(files); }),
                AllOf(StartsWith("kDamaged: the data folder "), HasSubstr(cause)));
  }

  void expect_refusal_or_no_loss(const Image& damaged) const {
    const Result<std::size_t> state = attempt([&] { return state_of(damaged); });
    if (state.ok()) {
      EXPECT_EQ(*state, acknowledged);
    } else {
      EXPECT_TRUE(state.is(ErrorCode::kDamaged)) << state.error().what();
    }
  }

  [[nodiscard]] std::string live_log() const { return files_in(files, "log/", ".log").back(); }
  [[nodiscard]] std::string older_log() const { return files_in(files, "log/", ".log").at(1); }
  [[nodiscard]] std::string segment() const {
    return std::ranges::max(files_in(files, "pages/", ".sst"), {},
                            [&](const std::string& path) { return files.at(path).size(); });
  }
  void flip_middle_byte(const std::string& path) { files[path][files[path].size() / 2] ^= 1; }
  void erase_all(const std::string& prefix) {
    for (const std::string& path : files_in(files, prefix)) files.erase(path);
  }
  void put_back(const std::string& prefix, const Image& source) {
    erase_all(prefix);
    for (const std::string& path : files_in(source, prefix)) files[path] = source.at(path);
  }

  // Damages the page database through RocksDB, which then finds nothing wrong with it.
  void tamper(const std::function<void(node::PageStore&, node::Manifest&)>& change) {
    const TestNode copy(files);
    {
      node::DataFolder folder(copy.path(), nullptr);
      folder.open({});
      node::PageStore store(folder, kLargeLog);
      store.database().allow_writes();
      node::Manifest manifest = store.read_manifest();
      change(store, manifest);
    }
    files = copy.image();
  }

  Image files;
  Image older;
  Image after_power_cut;
  std::size_t acknowledged = 0;
};

TEST_F(Damage, NoneLeavesEverythingThere) {
  EXPECT_EQ(state_of(files), acknowledged);
  EXPECT_EQ(state_of(after_power_cut), acknowledged);
}

TEST_F(Damage, AFlippedByteInTheLastCommitIsRefused) {
  files[live_log()][2 * kBlock + 100] ^= 1;
  expect_refusal("the log has lost records 13 to 13");
}

TEST_F(Damage, AFlippedByteBeforeTheLastCommitIsRefusedEvenAfterAPowerCut) {
  // In the checksum, the position, the size twice, and the body.
  for (const std::size_t offset : {0, 8, 16, 22, 100}) {
    files = after_power_cut;
    files[live_log()][kBlock + offset] ^= 1;
    expect_refusal("record 12 in \"00000000000000000011.log\" is misplaced or fails its checksum");
  }
}

TEST_F(Damage, AHoleInTheLiveLogIsRefusedEvenAfterAPowerCut) {
  files = after_power_cut;
  files[live_log()].replace(kBlock, kBlock, kBlock, '\0');
  expect_refusal("record 12");
}

TEST_F(Damage, ACommitInAnothersPlaceIsRefused) {
  std::string& bytes = files[live_log()];
  bytes.replace(kBlock, kBlock, bytes.substr(0, kBlock));
  expect_refusal("record 12");
}

TEST_F(Damage, ALiveLogCutShortIsRefused) {
  files[live_log()].resize(2 * kBlock);
  expect_refusal("the log has lost records");
}

TEST_F(Damage, ALogCutShortIsRefusedOnceAStartHasFollowedThePowerCut) {
  TestNode node(after_power_cut);
  node.start();
  node.stop();
  files = node.image();
  files[live_log()].resize(2 * kBlock);
  expect_refusal("the log has lost records");
}

TEST_F(Damage, AnotherNodesLogIsRefused) {
  TestNode stranger;
  stranger.start();
  stranger.create(kFilter, 100);
  TestNode node;
  node.start();
  node.create(kFilter, 100);
  files = node.disk().synced();
  put_back("log/", stranger.disk().synced());
  expect_refusal("the log has lost records 1 to 1");
}

TEST_F(Damage, AnEmptiedLiveLogIsRefused) {
  files[live_log()].clear();
  expect_refusal("the log has lost records");
}

TEST_F(Damage, ADeletedLiveLogIsRefusedEvenAfterAPowerCut) {
  files = after_power_cut;
  files.erase(live_log());
  expect_refusal("the log has lost records");
}

TEST_F(Damage, AFlippedByteAtTheEndOfAnOlderLogFileIsRefusedEvenAfterAPowerCut) {
  files = after_power_cut;
  files[older_log()][2 * kBlock + 100] ^= 1;
  expect_refusal("the log has lost records 10 to 10");
}

TEST_F(Damage, ADeletedOlderLogFileIsRefused) {
  files.erase(older_log());
  expect_refusal("the log has lost records 8 to 10");
}

TEST_F(Damage, ToALogFileThatTheCheckpointIncludesIsHarmless) {
  files[files_in(older, "log/", ".log").back()] = files.at(live_log());
  EXPECT_EQ(state_of(files), acknowledged);
}

TEST_F(Damage, AFlippedByteInAPageIsRefused) {
  flip_middle_byte(segment());
  expect_refusal("checksum mismatch");
}

TEST_F(Damage, ATruncatedSegmentIsRefused) {
  const std::string path = segment();
  files[path].resize(1000);
  expect_refusal(path);
}

TEST_F(Damage, ADeletedSegmentIsRefused) {
  const std::string path = segment();
  files.erase(path);
  expect_refusal(path.substr(0, path.find('.')));
}

TEST_F(Damage, PagesThatRocksDbHasForgottenAreMissed) {
  tamper([](node::PageStore& store, node::Manifest& manifest) {
    manifest.head.segment_bytes.clear();
    store.settle(manifest.head);
  });
  expect_refusal("bit pages");
}

TEST_F(Damage, AFilterThatRocksDbHasForgottenIsMissed) {
  tamper([](node::PageStore& store, node::Manifest& manifest) {
    node::Manifest lacking = manifest;
    lacking.filters.pop_back();
    node::PageStore::Draft(store, lacking.head, 0).commit(manifest, lacking);
  });
  expect_refusal("has 1 of its 2 filters");
}

TEST_F(Damage, AnOldCheckpointPutBackIsRefused) {
  put_back("pages/", older);
  expect_refusal("checkpoint 2 is lost");
}

TEST_F(Damage, AnOldCheckpointWithItsNodeFileLeavesAHoleInTheLog) {
  put_back("pages/", older);
  put_back("NODE", older);
  expect_refusal("the log has lost records 3 to 4");
}

TEST_F(Damage, AnOldLogPutBackIsRefused) {
  put_back("log/", older);
  expect_refusal("the log has lost records");
}

TEST_F(Damage, AnotherNodesCheckpointIsRefused) {
  TestNode stranger;
  stranger.start();
  stranger.checkpoint();
  put_back("pages/", stranger.disk().synced());
  expect_refusal("another node");
}

TEST_F(Damage, ADeletedCurrentFileDoesNotMakeANewNode) {
  files.erase("pages/CURRENT");
  expect_refusal("pages/CURRENT");
}

TEST_F(Damage, ADeletedStoreDoesNotMakeANewNode) {
  erase_all("log/");
  expect_refusal("the log's files");
}

TEST_F(Damage, ADeletedNodeFileDoesNotMakeANewNode) {
  files.erase("NODE");
  expect_refusal("the NODE file is missing");
}

TEST_F(Damage, AFlippedByteInTheNodeFileIsRefused) {
  flip_middle_byte("NODE");
  expect_refusal("the NODE file fails its checksum");
}

TEST_F(Damage, ANewerFormatIsRefusedAsSuch) {
  std::string& bytes = files["NODE"];
  ++bytes[0];
  const std::size_t body = bytes.size() - sizeof(XXH64_hash_t);
  const XXH64_hash_t checksum = XXH3_64bits(bytes.data(), body);
  std::memcpy(&bytes[body], &checksum, sizeof(checksum));
  EXPECT_THAT(error_of([&] { state_of(files); }),
              AllOf(StartsWith("kInvalid"), HasSubstr("its format is 2")));
}

TEST_F(Damage, ARefusedFolderIsLeftAsItWas) {
  files.erase(live_log());
  TestNode node(files);
  EXPECT_THAT(error_of([&] { node.start(); }), StartsWith("kDamaged"));
  EXPECT_TRUE(node.image() == files);
}

TEST_F(Damage, ToAnyOneFileIsRefusedOrLosesNothing) {
  std::mt19937_64 random(1);
  for (const auto& [path, bytes] : files) {
    if (bytes.empty() || path.find("/LOG") != std::string::npos) continue;
    SCOPED_TRACE(path);
    Image damaged = files;
    damaged.erase(path);
    expect_refusal_or_no_loss(damaged);
    // Versions of one file have one name, except that a MANIFEST's number changes.
    const auto old = files_in(older, path.substr(0, path.find('-')));
    for (const std::string& replacement :
         {std::string(), bytes.substr(0, random() % bytes.size()),
          bytes.substr(0, bytes.size() - 1), old.empty() ? bytes : older.at(old.back())}) {
      damaged[path] = replacement;
      expect_refusal_or_no_loss(damaged);
    }
    for (int flip = 0; flip < 8; ++flip) {
      // Half fall near the end, where a table file has its index and footer.
      const std::size_t span = flip % 2 == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 100);
      const std::size_t offset = bytes.size() - 1 - random() % span;
      SCOPED_TRACE("flipped at " + std::to_string(offset));
      damaged[path] = bytes;
      damaged[path][offset] ^= static_cast<char>(1 << (random() % 8));
      expect_refusal_or_no_loss(damaged);
    }
  }
}

}  // namespace
}  // namespace bloomgrid::test
