#include "tests/simulation/store.h"

namespace bloomgrid::sim {

using cluster::Entry;
using cluster::Revision;

class StoreServer::Handle final : public cluster::Store {
 public:
  Handle(StoreServer& server, Party party, Process& process)
      : server_(server), party_(party), process_(process), owner_(process.random()) {}

  void get(const std::string& key, Callback<std::optional<Entry>> done) override {
    call(std::move(done), [key](StoreServer& server) { return server.contents_.get(key); });
  }

  void list(const std::string& prefix, Callback<std::vector<Entry>> done) override {
    call(std::move(done), [prefix](StoreServer& server) { return server.contents_.list(prefix); });
  }

  void commit(cluster::Transaction transaction, Callback<std::optional<Revision>> done) override {
    call(std::move(done), [transaction = std::move(transaction)](StoreServer& server) {
      return server.contents_.allows(transaction) ? std::optional(server.apply(transaction))
                                                  : std::nullopt;
    });
  }

  void claim(const std::string& key, std::chrono::seconds ttl, Callback<bool> done) override {
    call(std::move(done), [key, ttl, owner = owner_](StoreServer& server) {
      return server.revokes_leases ||
             server.contents_.claim(key, owner, server.process_.now(), ttl);
    });
  }

  void watch(Watcher watcher) override { server_.watchers_[party_] = {&process_, watcher}; }

 private:
  template <typename T, typename Work>
  void call(Callback<T> done, Work work) {
    server_.network_.call<T>(
        party_, kStore, kStoreCall,
        [&server = server_, work = std::move(work)](Callback<T> reply) { reply(work(server)); },
        std::move(done));
  }

  StoreServer& server_;
  const Party party_;
  Process& process_;
  const std::uint64_t owner_;
};

StoreServer::StoreServer(Timeline& timeline, Network& network)
    : timeline_(timeline), network_(network), process_(timeline.spawn(1000)) {
  network.attach(kStore, process_);
}

std::unique_ptr<cluster::Store> StoreServer::connect(Party party, Process& process) {
  return std::make_unique<Handle>(*this, party, process);
}

Revision StoreServer::apply(const cluster::Transaction& transaction) {
  const Revision revision = contents_.apply(transaction);
  for (const cluster::Transaction::Write& write : transaction.writes) {
    on_write(write);
    for (const auto& [party, watching] : watchers_) {
      if (timeline_.percent(hint_loss_percent)) continue;
      watching.first->after(timeline_.between(100us, 5ms),
                            [watcher = watching.second, key = write.key] { watcher(key); });
    }
  }
  return revision;
}

}  // namespace bloomgrid::sim
