#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <deque>

#include "cluster/control/embedded_store.h"
#include "tests/cluster/control/store_driver.h"
#include "tests/support/eventually.h"
#include "tests/support/test_etcd.h"

namespace bloomgrid::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using cluster::Entry;
using cluster::Revision;
using cluster::Store;
using Strings = std::vector<std::string>;

// What store.h promises, of each store. `ours` and `theirs` are two handles on it.
class StoreContract : public testing::TestWithParam<std::string> {
 protected:
  ~StoreContract() override { embedded_.reset(); }  // it must go before the handles' loops

  StoreDriver& open() {
    if (GetParam() == "Etcd") {
      if (handles_.empty()) etcd_.start();
      return handles_.emplace_back(etcd_.url());
    }
    if (!embedded_) embedded_ = std::make_unique<cluster::EmbeddedStore>(scratch_.path());
    return handles_.emplace_back([&](net::Loop& loop) { return embedded_->handle(loop); });
  }

  Strings keys(const std::string& prefix) {
    const auto entries = theirs.list(prefix);
    Strings found;
    for (const Entry& entry : *entries) found.push_back(entry.key);
    return found;
  }

 private:
  ScratchDir scratch_;
  TestEtcd etcd_;
  std::unique_ptr<cluster::EmbeddedStore> embedded_;
  std::deque<StoreDriver> handles_;

 protected:
  StoreDriver& ours = open();
  StoreDriver& theirs = open();
};

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract, testing::Values("Embedded", "Etcd"),
                         [](const auto& store) { return store.param; });

TEST_P(StoreContract, ACommitIsSeenAtOnceWithARisingRevision) {
  EXPECT_EQ(theirs.value("a"), std::nullopt);
  EXPECT_EQ(keys(""), Strings{});

  const Revision first = ours.write({{"a", "1"}, {"empty", ""}});
  EXPECT_EQ(theirs.value("empty"), "");
  const Revision second = ours.write({{"b", "2"}, {"empty", std::nullopt}});
  EXPECT_GT(first, 0U);
  EXPECT_GT(second, first);
  EXPECT_EQ(theirs.value("a"), "1");
  EXPECT_EQ(theirs.get("a")->value_or(Entry{}).revision, first);
  EXPECT_EQ(theirs.list("b")->at(0).revision, second);
  EXPECT_EQ(theirs.value("empty"), std::nullopt);
}

TEST_P(StoreContract, ACommitWritesOnlyIfItsGuardHolds) {
  const Revision created = ours.put("guard", "1");
  const Revision changed = ours.put("guard", "2");
  const Revision elsewhere = ours.put("kept", "old");
  const auto writes = [&](const std::string& key, Revision revision) {
    return theirs.commit({{{key, revision}}, {{"made", "new"}, {"kept", std::nullopt}}})
        ->has_value();
  };
  for (const Revision wrong : {Revision{0}, created, elsewhere, elsewhere + 100}) {
    EXPECT_FALSE(writes("guard", wrong)) << wrong;
  }
  EXPECT_FALSE(writes("absent", changed));
  EXPECT_EQ(keys(""), (Strings{"guard", "kept"}));

  EXPECT_TRUE(writes("guard", changed));
  EXPECT_EQ(keys(""), (Strings{"guard", "made"}));

  ours.write({{"guard", std::nullopt}});
  EXPECT_FALSE(writes("guard", changed));
  EXPECT_TRUE(writes("guard", 0));
  ours.put("guard", "2");
  EXPECT_FALSE(writes("guard", changed));
}

TEST_P(StoreContract, ACommitWritesOnlyIfAllItsGuardsHold) {
  const Revision first = ours.put("first", "");
  const Revision second = ours.put("second", "");
  const auto writes = [&](Revision one, Revision other) {
    return theirs.commit({{{"first", one}, {"second", other}}, {{"made", ""}}})->has_value();
  };
  EXPECT_FALSE(writes(first, first));
  EXPECT_FALSE(writes(second, second));
  EXPECT_TRUE(writes(first, second));
}

TEST_P(StoreContract, OneOfManyRacingCommitsWins) {
  std::vector<std::future<Result<std::optional<Revision>>>> commits;
  for (int racer = 0; racer < 100; ++racer) {
    const auto start = [&](Store& store, auto done) {
      store.commit({{{"prize", 0}}, {{"prize", std::to_string(racer)}}}, done);
    };
    commits.push_back((racer % 2 == 0 ? ours : theirs).begin<std::optional<Revision>>(start));
  }
  Strings winners;
  for (std::size_t racer = 0; racer < commits.size(); ++racer) {
    if (commits[racer].get()->has_value()) winners.push_back(std::to_string(racer));
  }
  EXPECT_EQ(winners, Strings{ours.value("prize").value_or("nobody")});
}

TEST_P(StoreContract, KeysAndValuesAreAnyBytesAndListsKeepToTheirPrefix) {
  std::string every_byte;
  for (int index = 0; index < 300'000; ++index) every_byte += static_cast<char>(index);
  const Strings all = {"a", "a\0"s, "a/\"\n", "a\xfe", "a\xff", "a\xff\xff", "b", "\xff"};
  for (const std::string& key : all) ours.put(key, key + every_byte);

  for (const std::string& key : all) EXPECT_TRUE(theirs.value(key) == key + every_byte);
  EXPECT_EQ(keys(""), all);
  EXPECT_EQ(keys("a"), Strings(all.begin(), all.begin() + 6));
  EXPECT_EQ(keys("a\xff"), (Strings{"a\xff", "a\xff\xff"}));
  EXPECT_EQ(keys("a\0"s), Strings{"a\0"s});
  EXPECT_EQ(keys("\xff"), Strings{"\xff"});
  EXPECT_EQ(keys("c"), Strings{});
}

TEST_P(StoreContract, ALongListIsWholeInOrderAndOfOneRevision) {
  constexpr int kKeys = 100'000;
  // Some are as long as a filter's name may be. They fill the first pages, and a later one that was
  // sized for short ones.
  const auto key = [](int index) {
    return "f/" + std::to_string(kKeys + index) +
           std::string(index % 50'000 < 4000 ? 1018 : 0, 'x');
  };
  for (int first = 0; first < kKeys; first += 125) {
    std::vector<cluster::Transaction::Write> writes;
    for (int index = first; index < first + 125; ++index)
      writes.push_back({key(index), key(index) + std::string(80, 'v')});
    ours.write(std::move(writes));
  }
  const auto change_both_ends = [&] { ours.write({{key(0), ""}, {key(kKeys - 1), ""}}); };
  change_both_ends();

  auto listing =
      theirs.begin<std::vector<Entry>>([](Store& store, auto done) { store.list("f/", done); });
  while (listing.wait_for(10ms) != std::future_status::ready) change_both_ends();
  const std::vector<Entry> entries = *listing.get();
  ASSERT_EQ(entries.size(), kKeys);
  for (int index = 0; index < kKeys; ++index) ASSERT_EQ(entries[index].key, key(index));
  EXPECT_EQ(entries.front().revision, entries.back().revision);
}

TEST_P(StoreContract, AClaimLastsWhileItIsRenewedAndThenPassesOn) {
  ASSERT_TRUE(*ours.claim("lead", 2s));
  EXPECT_TRUE(*theirs.claim("other", 2s));
  for (int round = 0; round < 14; ++round) {
    ASSERT_FALSE(*theirs.claim("lead", 2s));
    ASSERT_TRUE(*ours.claim("lead", 2s));
    std::this_thread::sleep_for(200ms);
  }
  ASSERT_TRUE(eventually([&] { return *theirs.claim("lead", 2s); }));
  EXPECT_FALSE(*ours.claim("lead", 2s));
}

TEST(EmbeddedStore, TakesCommitsAgainOnceItsDiskDoes) {
  const ScratchDir scratch;
  std::optional<cluster::EmbeddedStore> stored(std::in_place, scratch.path());
  StoreDriver store([&](net::Loop& loop) { return stored->handle(loop); });
  store.put("before", "1");

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tiny{1, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  const auto first = store.commit({{{"during", 0}}, {{"during", "2"}}});
  const auto second = store.commit({{{"during", 0}}, {{"during", "2"}}});
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_TRUE(first.is(ErrorCode::kStorage));
  EXPECT_TRUE(second.is(ErrorCode::kStorage));
  EXPECT_EQ(store.value("before"), "1");

  EXPECT_NO_THROW(store.put("after", "3"));
  stored.emplace(scratch.path());
  EXPECT_EQ(stored->snapshot().list("").size(), 2U);
}

TEST_P(StoreContract, AWatchNamesWhatIsWrittenAndErased) {
  theirs.watch();
  ASSERT_TRUE(eventually([&] {
    ours.put("until the watch is on", "");
    return theirs.hints("until the watch is on") > 0;
  }));
  ours.write({{"a\0\n"s, std::string(200'000, 'x')}, {"b", ""}});
  ours.write({{"b", std::nullopt}});
  EXPECT_TRUE(eventually([&] { return theirs.hints("a\0\n"s) == 1 && theirs.hints("b") == 2; }));
}

}  // namespace
}  // namespace bloomgrid::test
