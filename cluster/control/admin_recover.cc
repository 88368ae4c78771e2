// Admin::recover, which gathers what the nodes hold and writes what recovery.h makes of it.

#include <set>

#include "cluster/control/admin.h"
#include "cluster/control/records.h"
#include "cluster/control/recovery.h"
#include "cluster/model/rebalance.h"
#include "common/base/gather.h"

namespace bloomgrid::cluster {
namespace {

constexpr auto kInventoryPatience = std::chrono::seconds(5);
constexpr unsigned kMostRestarts = 3;
// A node that is absent may have stored later maps than any that is found.
constexpr std::uint64_t kEpochLeap = std::uint64_t{1} << 20;

}  // namespace

// The catalog is written before the map: while a store has no map, routers give errors, where a
// catalog that is not whole would have them say that a filter is missing.
class Admin::Recover : public std::enable_shared_from_this<Recover> {
 public:
  Recover(Admin& admin, const RecoverSpec& spec, Callback<Recovery> done)
      : admin_(admin), spec_(spec), done_(std::move(done)) {}

  void start() {
    Gather reads;
    const auto self = shared_from_this();
    admin_.members_.read_map(reads.branch<Members::StoredMap>(
        [self](const auto& stored) { static_cast<Members::StoredMap&>(self->view_) = stored; }));
    admin_.members_.read_nodes(reads.branch<std::vector<Registration>>(
        [self](auto nodes) { self->view_.registered = std::move(nodes); }));
    read_bindings(admin_.store_, reads.branch<std::vector<BindingPtr>>([self](auto catalog) {
      self->catalog_ = std::move(catalog);
    }));
    reads.finish(then<Ok>([this](Ok) { ask(view_.registered); }));
  }

 private:
  template <typename T, typename Next>
  Callback<T> then(Next next) {
    return or_catch<T>(done_,
                       [alive = shared_from_this(), next](T value) { next(std::move(value)); });
  }

  void ask(const std::vector<Registration>& nodes) {
    Gather calls;
    const auto self = shared_from_this();
    for (const Registration& node : nodes) {
      asked_.insert(node.id);
      const auto call = [&]<typename Request>(Request request, auto& replies) {
        const auto keep = [self, &replies, id = node.id](auto reply) { replies[id] = reply; };
        admin_.links_.call(node, request,
                           admin_.scheduler_.within(kInventoryPatience,
                                                    calls.branch<typename Request::Reply>(keep)));
      };
      call(TakeInventory{}, inventories_);
      call(Poll{.weigh_slots = true}, view_.reports);
    }
    calls.finish([next = then<Ok>([this](Ok) { ask_the_rest(); })](const Status&) { next(Ok{}); });
  }

  // Running nodes take a while to register again with a store that has forgotten them.
  void ask_the_rest() {
    std::vector<Registration> rest;
    for (const NodeEntry& node : newest_map(view_.map, inventories_)->nodes) {
      if (!asked_.contains(node.id)) rest.push_back(node);
    }
    if (!rest.empty()) return ask(rest);
    std::erase_if(view_.reports, [&](auto& it) { return !inventories_.contains(it.first); });
    std::erase_if(inventories_, [&](auto& it) { return !view_.reports.contains(it.first); });
    // Nodes may be ahead of the map that was read only because it has changed since.
    admin_.members_.read_map(then<Members::StoredMap>([this](const Members::StoredMap& now) {
      if (now.revision != view_.revision) {
        if (++restarts_ > kMostRestarts) throw changed_meanwhile();
        asked_.clear();
        inventories_.clear();
        view_ = {};
        return start();
      }
      decide();
      spec_.dry_run ? done_(result_) : write_next();
    }));
  }

  void decide() {
    const MapPtr newest = newest_map(view_.map, inventories_);
    result_.map_rebuilt = newest != view_.map;
    map_ = *newest;
    // A store with the newest map is right about the catalog, where nodes may be in mid-change.
    if (result_.map_rebuilt) {
      amendments_ = amend_catalog(map_, catalog_, inventories_);
      map_.epoch = Epoch{raw(map_.epoch) + kEpochLeap};
    }
    enter_nodes(map_, view_.registered, view_.reports);
    for (const NodeEntry& node : map_.nodes) {
      const bool needed =
          std::ranges::any_of(map_.slots, [&](auto& it) { return it.has_member(node.id); });
      if (!needed || inventories_.contains(node.id) || spec_.accept_data_loss) continue;
      throw Error(ErrorCode::kInvalid,
                  node.address +
                      " does not answer: start it, or if it is gone for good, add "
                      "--accept-data-loss, which first says whether anything is lost");
    }
    result_.bindings_changed = amendments_.size();
    SlotSet lost;
    if (spec_.accept_data_loss) {
      lost = dead_slots(map_, view_.reports);
      if (result_.map_rebuilt) lost |= doubtful_slots(map_, view_.reports);
      give_up_slots(map_, view_.reports, lost);
    }
    note_losses(lost);
    map_changed_ = result_.map_rebuilt || result_.slots_lost > 0;
    map_.epoch = Epoch{raw(map_.epoch) + 1};
  }

  void note_losses(const SlotSet& lost) {
    result_.slots_lost = static_cast<std::uint32_t>(lost.count());
    std::map<std::string, std::pair<Amendment, bool>> entries;  // and whether it must be written
    for (const BindingPtr& entry : catalog_)
      entries[entry->name] = {{*entry, entry->revision}, false};
    for (const Amendment& amended : std::exchange(amendments_, {}))
      entries[amended.binding.name] = {amended, true};
    for (auto& [name, entry] : entries) {
      Binding& binding = entry.first.binding;
      const std::uint32_t partitions = binding.plan.spec.partitions;
      const auto hit = static_cast<std::uint32_t>(
          binding.id == FilterId{} ? 0 : map_.partitions_in(lost, binding.id, partitions).size());
      result_.filters += binding.id == FilterId{} ? 0 : 1;
      binding.lost_partitions = std::min(partitions, binding.lost_partitions + hit);
      if (hit > 0) result_.losses.push_back({name, hit, partitions});
      if (hit > 0 || entry.second) amendments_.push_back(entry.first);
    }
  }

  void write_next() {
    const auto require = [](std::optional<Revision> written) {
      if (!written) throw changed_meanwhile();
    };
    if (amendments_.empty()) {
      if (!map_changed_) return done_(result_);
      return admin_.members_.write_map(map_, view_.revision,
                                       then<std::optional<Revision>>([=, this](auto written) {
                                         require(written);
                                         done_(result_);
                                       }));
    }
    const Amendment next = std::move(amendments_.back());
    amendments_.pop_back();
    admin_.store_.commit(rebind(next.binding.name, next.replaced, next.binding),
                         then<std::optional<Revision>>([=, this](auto written) {
                           require(written);
                           write_next();
                         }));
  }

  Admin& admin_;
  const RecoverSpec spec_;
  const Callback<Recovery> done_;
  std::vector<BindingPtr> catalog_;
  Members::View view_;
  std::set<NodeId> asked_;
  Inventories inventories_;
  unsigned restarts_ = 0;
  SlotMap map_;
  bool map_changed_ = false;
  std::vector<Amendment> amendments_;
  Recovery result_;
};

void Admin::recover(const RecoverSpec& spec, Callback<Recovery> done) {
  std::make_shared<Recover>(*this, spec, std::move(done))->start();
}

}  // namespace bloomgrid::cluster
