#include "tests/simulation/script.h"

// Creates, clears, drops, renamings and expiries that race with failures and with each other.
namespace bloomgrid::sim {
namespace {

using cluster::Fence;
using cluster::Order;

// The router that clears is stale too: it last read the map before the slot moved.
void stale_router_after_clear(Script& s) {
  s.store_keys(kRouterB);
  s.grid.crash(kRouterA);
  s.timeline.run_for(5s);  // for the other to be the controller
  s.grid.start(kRouterA);
  s.grid.store.hint_loss_percent = 100;
  const FilterId old = s.filter();
  const auto polls = s.hold_replies(kinds<cluster::Poll>(), kAll, only(kRouterA));
  s.client.clear(kRouterA, kName, [](const Status&) {});
  s.await_stopped(polls);
  const auto intent = s.hold_requests(kAll, only(kRouterA), only(kStore));
  s.grid.network.lift(polls);
  s.want({0, 2});
  s.await_members({0, 2});
  s.timeline.run_for(400ms);  // for all to hear of it, so that no pledge holds the order up
  s.grid.network.lift(intent);
  s.await("the clear ends", [&] { return s.filter() != old; });
  const Keys keys = s.store_keys(kRouterA);
  const auto outage = s.grid.network.raise({only(kRouterB), only(kStore)});
  s.require("the stale router fails", s.look_up(kRouterB, keys).error.has_value());
  s.grid.network.lift(outage);
  s.require_found(kRouterB, keys);
}

// The new filter has keys in slot 1, where adds need not wait, that the old one had in slot 0.
void filter_is_made_anew_behind_dropped_member(Script& s) {
  s.want({0, 1}, 0);
  s.want({0, 2}, 1);
  s.heal();
  s.isolate(only(1));
  s.await_members({0});
  FilterSpec spec = kSmallFilter;
  spec.partitions = 16;
  s.require("it is made anew", s.drop(kRouterB).ok() && s.create(kRouterB, kName, 0, spec).ok());
  s.add_at_node(0, s.client.fresh_keys(60));
}

void order_to_open_arrives_after_clear(Script& s) {
  const FilterId old = s.filter();
  s.require("a clear succeeds", s.clear(kRouterA).ok());
  s.restart(1);
  s.await_proven(1);
  s.order_late(1, old);
  s.store_keys(kRouterA);
}

void member_is_restored_in_mid_clear(Script& s) {
  const Folder copy = s.grid.folder(1);
  const FilterId old = s.filter();
  const auto orders = s.hold_requests(kinds<Order>(), kAll, only(0));
  s.client.clear(kRouterA, kName, [](const Status&) {});
  s.timeline.run_for(30ms);
  s.restart_from(1, copy);
  s.await_proven(1);
  s.grid.network.lift(orders);
  s.await("the clear ends", [&] { return s.filter() != old; });
  s.store_keys(kRouterA);
}

void router_dies_in_mid_clear(Script& s) {
  const FilterId old = s.filter();
  const auto orders = s.grid.network.raise({only(kRouterA), only(0), kinds<Order>(), 0});
  s.client.clear(kRouterA, kName, [](const Status&) {});
  s.await_stopped(orders);
  s.grid.crash(kRouterA);
  s.grid.crash(2);
  s.await("the controller finishes the clear", [&] { return s.filter() != old; });
  s.require_found(kRouterB, s.store_keys(kRouterB));
}

void create_is_resent_after_drop(Script& s) {
  s.require("a resent create knows its work",
            s.create(kRouterA, "g", 7).ok() && s.create(kRouterB, "g", 7).ok());
  s.require("another does not", s.create(kRouterB, "g", 8).is(ErrorCode::kExists));
  s.require("a drop succeeds", s.drop(kRouterB, "g").ok());
  s.require("the filter is made again", s.create(kRouterA, "g", 7).ok());
}

void reuse_name(Script& s) {
  s.require("the name is reused", s.create(kRouterA, kName).ok());
  s.store_keys(kRouterA, 30);
}

void name_is_reused_after_renaming(Script& s) {
  s.store_keys(kRouterB);
  s.require("it is renamed", s.rename(kRouterA, kName, "g").ok());
  reuse_name(s);
}

void member_is_away_during_renaming(Script& s) {
  s.grid.crash(2);
  name_is_reused_after_renaming(s);
}

// The joiner hears of the new name before it has the filter, and its source only afterwards.
void node_joins_in_mid_renaming(Script& s) {
  const auto surveys = s.hold_requests(kinds<cluster::Survey>(), kAll, kAll);
  s.want({0, 2});
  s.await_joiner(2);
  s.await_stopped(surveys);
  s.hold_replies(kinds<cluster::Poll>(), only(2), kAll);
  const auto orders = s.hold_requests(kinds<Order>(), kAll, only(0, 1));
  const auto renamed = std::make_shared<bool>();
  s.client.rename(kRouterA, kName, "g", [renamed](const Status& it) { *renamed = it.ok(); });
  s.await_stopped(orders);
  s.timeline.run_for(30ms);
  s.grid.network.lift(surveys);
  s.await_proven(2);
  s.grid.network.lift(orders);
  s.await("the renaming ends", [&] { return *renamed; });
  reuse_name(s);
}

void router_dies_in_mid_renaming(Script& s) {
  const Keys keys = s.store_keys(kRouterA);
  s.require("it is renamed", s.rename(kRouterA, kName, "g").ok());
  reuse_name(s);
  const FilterId old = s.filter();
  const auto orders = s.grid.network.raise({only(kRouterA), only(0), kinds<Order>(), 0});
  s.client.rename(kRouterA, "g", kName, [](const Status&) {});
  s.await_stopped(orders);
  s.grid.crash(kRouterA);
  s.await("the controller finishes it", [&] { return s.filter() != old; });
  s.require_found(kRouterB, keys);
}

void filter_expires_among_wrong_clocks(Script& s) {
  const Keys keys = s.store_keys(kRouterA);
  s.grid.set_clock_error(kRouterA, -1h);
  s.grid.set_clock_error(kRouterB, 1h);
  s.grid.set_clock_error(0, 1h);
  router::Router& via = s.grid.router(kRouterA);
  via.names.expire(kName, s.filter(), 20s, via.scheduler.now() + 5s, [](const Status&) {});
  s.timeline.run_for(19s);
  s.require_found(kRouterB, keys);
  s.timeline.run_for(3s);
  s.require("its memory is freed unasked", s.grid.core(1).holdings.all().empty());
}

}  // namespace

std::vector<Schedule> catalog_schedules() {
  const Setup two{.replicas = 2};
  return {
      {"StaleRouterAfterClear", Fence::kOrderUnderOneMap, two, stale_router_after_clear},
      {"FilterIsMadeAnewBehindADroppedMember",
       Fence::kWaitBeforeDrop,
       {.replicas = 2, .slots = 2},
       filter_is_made_anew_behind_dropped_member},
      {"OrderToOpenArrivesAfterAClear", Fence::kAskCatalog, two, order_to_open_arrives_after_clear},
      {"MemberIsRestoredInMidClear", Fence::kRedoPendingOrders, two,
       member_is_restored_in_mid_clear},
      {"RouterDiesInMidClearWithANodeDown", {}, {}, router_dies_in_mid_clear},
      {"CreateIsResentAfterADrop", {}, {}, create_is_resent_after_drop},
      {"NameIsReusedAfterARenaming", Fence::kRefuseOldName, {}, name_is_reused_after_renaming},
      {"MemberIsAwayDuringARenaming",
       Fence::kLearnNameFromSource,
       {},
       member_is_away_during_renaming},
      {"NodeJoinsInMidRenaming", Fence::kRecallRenaming, two, node_joins_in_mid_renaming},
      {"RouterDiesInMidRenaming", {}, {}, router_dies_in_mid_renaming},
      {"FilterExpiresOnTimeAmongWrongClocks", {}, {}, filter_expires_among_wrong_clocks},
  };
}

}  // namespace bloomgrid::sim
