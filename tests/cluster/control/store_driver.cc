#include "tests/cluster/control/store_driver.h"

#include "cluster/control/etcd_store.h"

namespace bloomgrid::test {

using cluster::Entry;
using cluster::Revision;
using cluster::Store;

StoreDriver::StoreDriver(const std::function<std::unique_ptr<Store>(net::Loop&)>& open) {
  loop_.run_and_wait([&] { store_ = open(loop_); });
}

StoreDriver::StoreDriver(const std::string& urls)
    : StoreDriver([&](net::Loop& loop) {
        return cluster::connect_to_etcd(loop, cluster::parse_etcd_urls(urls).members);
      }) {}

StoreDriver::~StoreDriver() {
  loop_.stop([this] { store_.reset(); });
}

Result<std::optional<Entry>> StoreDriver::get(const std::string& key) {
  return begin<std::optional<Entry>>([&](Store& store, auto done) { store.get(key, done); }).get();
}

Result<std::vector<Entry>> StoreDriver::list(const std::string& prefix) {
  const auto start = [&](Store& store, auto done) { store.list(prefix, done); };
  return begin<std::vector<Entry>>(start).get();
}

Result<std::optional<Revision>> StoreDriver::commit(const cluster::Transaction& transaction) {
  const auto start = [&](Store& store, auto done) { store.commit(transaction, done); };
  return begin<std::optional<Revision>>(start).get();
}

Result<bool> StoreDriver::claim(const std::string& key, std::chrono::seconds ttl) {
  return begin<bool>([&](Store& store, auto done) { store.claim(key, ttl, done); }).get();
}

std::optional<std::string> StoreDriver::value(const std::string& key) {
  const std::optional<Entry> entry = *get(key);
  return entry ? std::optional(entry->value) : std::nullopt;
}

Revision StoreDriver::write(std::vector<cluster::Transaction::Write> writes) {
  const std::optional<Revision> revision = *commit({{{"never written", 0}}, std::move(writes)});
  return revision ? *revision : throw std::logic_error("a guard on an absent key has failed");
}

Revision StoreDriver::put(const std::string& key, const std::string& value) {
  return write({{key, value}});
}

void StoreDriver::watch() {
  loop_.run_and_wait([this] {
    store_->watch([this](const std::optional<std::string>& key) {
      const std::lock_guard lock(mutex_);
      hints_.push_back(key);
    });
  });
}

std::size_t StoreDriver::hints(const std::optional<std::string>& key) {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(hints_, key);
}

}  // namespace bloomgrid::test
