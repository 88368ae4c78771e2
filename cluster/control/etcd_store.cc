#include "cluster/control/etcd_store.h"

#include <map>
#include <sstream>

#include "cluster/control/etcd_watch.h"
#include "common/base/gather.h"
#include "common/base/units.h"

namespace bloomgrid::cluster {
namespace etcd {
namespace {

// Up to 3.4.16 the gateway fails a reply of over 4 MiB, which this many entries never reach.
constexpr std::size_t kSafePageKeys = 1000;
// For each page etcd walks all the keys that are left, so small entries come in longer pages.
constexpr std::size_t kMostPageKeys = 8000;
constexpr std::size_t kUsualPageBytes = std::size_t{1} << 20;

using LeaseId = std::int64_t;

json::object put(const std::string& key, std::string_view value, LeaseId lease = 0) {
  return {{"request_put", json::object{{"key", encode_key(key)},
                                       {"value", encode_bytes(value)},
                                       {"lease", std::to_string(lease)}}}};
}

json::object erase(const std::string& key) {
  return {{"request_delete_range", json::object{{"key", encode_key(key)}}}};
}

class EtcdStore final : public Store {
 public:
  EtcdStore(net::Loop& loop, const std::vector<net::Address>& endpoints, const net::Tls& tls)
      : loop_(loop), gateway_(loop, endpoints, tls) {}

  void get(const std::string& key, Callback<std::optional<Entry>> done) override {
    read_key(key, read_entry, std::move(done));
  }

  void list(const std::string& prefix, Callback<std::vector<Entry>> done) override {
    read_pages(std::make_shared<Listing>(Listing{.request = key_range(prefix)}), kSafePageKeys,
               std::move(done));
  }

  void commit(Transaction transaction, Callback<std::optional<Revision>> done) override {
    json::array writes;
    for (const auto& [key, value] : transaction.writes) {
      writes.push_back(value ? put(key, *value) : erase(key));
    }
    write_if(transaction.guards, std::move(writes), std::move(done));
  }

  // The key lives on its holder's lease, by which the holder knows it.
  void claim(const std::string& key, std::chrono::seconds ttl, Callback<bool> done) override {
    const auto decide = [=, this](std::optional<Holder> holder) {
      // A copy that was made key by key has no leases, so nothing would ever end its claims.
      if (!holder || holder->lease == 0)
        return take({key, holder ? holder->revision : 0}, ttl, done);
      if (holder->lease != leases_[key]) return done(false);
      const auto alive = [](const json::value& reply) { return number(reply, "TTL") > 0; };
      gateway_.call(Gateway::kKeepAlive, {{"ID", std::to_string(holder->lease)}}, alive, done);
    };
    const auto holder_of = [](const json::value& entry) {
      return Holder{number(entry, "lease"), read_entry(entry).revision};
    };
    read_key(key, holder_of, or_fail<std::optional<Holder>>(done, decide));
  }

  void watch(Watcher watcher) override {
    watches_.emplace_back(loop_, gateway_, std::move(watcher));
  }

 private:
  struct Holder {
    LeaseId lease = 0;
    Revision revision = 0;
  };

  struct Listing {
    json::object request;  // for the next page
    std::vector<Entry> entries;
  };

  struct Page {
    std::vector<Entry> entries;
    std::size_t bytes = 0;
    Revision revision = 0;
    bool more = false;
  };

  template <typename T, typename Read>
  void read_key(const std::string& key, Read read, Callback<std::optional<T>> done) {
    const auto read_if_found = [read](const json::value& reply) {
      const json::array& found = items(reply, "kvs");
      return found.empty() ? std::nullopt : std::optional<T>(read(found.front()));
    };
    gateway_.call(Gateway::kRange, {{"key", encode_key(key)}}, read_if_found, std::move(done));
  }

  void read_pages(const std::shared_ptr<Listing>& listing, std::size_t keys,
                  Callback<std::vector<Entry>> done) {
    const auto read = [](const json::value& reply) {
      Page page{.revision = header_revision(reply), .more = flag(reply, "more")};
      for (const json::value& item : items(reply, "kvs")) {
        const Entry& entry = page.entries.emplace_back(read_entry(item));
        page.bytes += entry.key.size() + entry.value.size();
      }
      return page;
    };
    const auto append = [=, this](Result<Page> outcome) {
      if (!outcome.ok()) {
        return keys > kSafePageKeys ? read_pages(listing, kSafePageKeys, done)
                                    : done(outcome.error());
      }
      Page& page = *outcome;
      std::ranges::move(page.entries, std::back_inserter(listing->entries));
      if (!page.more || page.entries.empty()) return done(std::move(listing->entries));
      listing->request["key"] = encode_key(listing->entries.back().key + '\0');
      listing->request.emplace("revision", std::to_string(page.revision));  // keeps the first's
      const std::size_t fitting = kUsualPageBytes * page.entries.size() / (page.bytes + 1);
      read_pages(listing, std::clamp(fitting, kSafePageKeys, kMostPageKeys), done);
    };
    listing->request["limit"] = keys;
    gateway_.call<Page>(Gateway::kRange, listing->request, read, append);
  }

  // etcd ignores a field that it does not know, so a slip here would write unconditionally.
  void write_if(const std::vector<Transaction::Guard>& conditions, json::array writes,
                Callback<std::optional<Revision>> done) {
    json::array guards;
    for (const auto& [key, revision] : conditions) {
      guards.push_back(json::object{{"key", encode_key(key)},
                                    {"target", "MOD"},
                                    {"result", "EQUAL"},
                                    {"mod_revision", std::to_string(revision)}});
    }
    const auto read = [](const json::value& reply) {
      return flag(reply, "succeeded") ? std::optional(header_revision(reply)) : std::nullopt;
    };
    gateway_.call(Gateway::kTxn, {{"compare", std::move(guards)}, {"success", std::move(writes)}},
                  read, std::move(done));
  }

  void take(const Transaction::Guard& unheld, std::chrono::seconds ttl,
            const Callback<bool>& done) {
    const auto write_key = [=, this](LeaseId lease) {
      leases_[unheld.key] = lease;  // first, since the write may succeed unheard
      json::array writes;
      writes.push_back(put(unheld.key, "", lease));
      write_if({unheld}, std::move(writes),
               or_fail<std::optional<Revision>>(done, [done](auto it) { done(it.has_value()); }));
    };
    const auto read = [](const json::value& reply) { return number(reply, "ID"); };
    gateway_.call(Gateway::kGrant, {{"TTL", ttl.count()}}, read, or_fail<LeaseId>(done, write_key));
  }

  net::Loop& loop_;
  Gateway gateway_;
  std::map<std::string, LeaseId> leases_;
  std::deque<Watch> watches_;
};

}  // namespace
}  // namespace etcd

EtcdUrls parse_etcd_urls(std::string_view list) {
  EtcdUrls urls;
  std::istringstream parts{std::string(list)};
  for (std::string part; std::getline(parts >> std::ws, part, ',');) {
    std::string_view url = part;
    const bool https = url.starts_with("https://");
    if (https || url.starts_with("http://")) url.remove_prefix(url.find("//") + 2);
    if (url.find("://") != std::string_view::npos) {
      throw Error(ErrorCode::kInvalid,
                  "etcd is reached over https:// or http://, not " + quote(url));
    }
    if (std::exchange(urls.https, https) != https && !urls.members.empty()) {
      throw Error(ErrorCode::kInvalid, "give https:// for every member or for none");
    }
    if (url.ends_with('/')) url.remove_suffix(1);
    urls.members.push_back(net::Address::parse(url));
  }
  if (urls.members.empty()) throw Error(ErrorCode::kInvalid, "give at least one URL");
  return urls;
}

std::unique_ptr<Store> connect_to_etcd(net::Loop& loop, const std::vector<net::Address>& endpoints,
                                       const net::Tls& tls) {
  return std::make_unique<etcd::EtcdStore>(loop, endpoints, tls);
}

}  // namespace bloomgrid::cluster
