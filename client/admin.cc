#include <bloomgrid/client.h>

#include <algorithm>

#include "client/blocking_call.h"
#include "schema/router_convert.h"

namespace bloomgrid {
namespace {

using client::call_and_wait;
using client::kReadNothing;
using Router = wire::Router::Client;

constexpr std::uint32_t kSlots = 1024;  // fixed by the protocol: see verify in router.capnp
constexpr std::uint32_t kSlotsPerVerify = 32;

}  // namespace

void Client::init_cluster(const ClusterSpec& spec) const {
  const auto fill = [&](Router& router) {
    auto request = router.initClusterRequest();
    request.setReplicas(spec.replicas);
    request.setReplaceAfterSeconds(spec.replace_after.count());
    return request;
  };
  call_and_wait<Ok>(*session_, fill, kReadNothing);
}

ClusterStatus Client::cluster_status() const {
  return call_and_wait<ClusterStatus>(
      *session_, [](Router& router) { return router.clusterStatusRequest(); },
      [](auto& response) { return wire::read(response.getStatus()); });
}

RebalancePlan Client::rebalance(const RebalanceSpec& spec) const {
  const auto fill = [&](Router& router) {
    auto request = router.rebalanceRequest();
    wire::write(request.initSpec(), spec);
    return request;
  };
  return call_and_wait<RebalancePlan>(
      *session_, fill, [](auto& response) { return wire::read(response.getPlan()); });
}

void Client::cancel_rebalance() const {
  call_and_wait<Ok>(
      *session_, [](Router& router) { return router.cancelRebalanceRequest(); }, kReadNothing);
}

void Client::remove_node(std::string_view node) const {
  const auto fill = [&](Router& router) {
    auto request = router.removeNodeRequest();
    request.setNode(wire::pack(node));
    return request;
  };
  call_and_wait<Ok>(*session_, fill, kReadNothing);
}

std::vector<ReplicaCheck> Client::verify(bool repair,
                                         const std::function<void(double)>& progress) const {
  std::vector<ReplicaCheck> totals;
  for (std::uint32_t first = 0; first < kSlots; first += kSlotsPerVerify) {
    const auto fill = [&](Router& router) {
      auto request = router.verifyRequest();
      request.setFirstSlot(first);
      request.setSlots(kSlotsPerVerify);
      request.setRepair(repair);
      return request;
    };
    const auto read = [](auto& response) {
      return wire::read_each(response.getReplicas(), [](auto check) { return wire::read(check); });
    };
    for (const ReplicaCheck& check :
         call_and_wait<std::vector<ReplicaCheck>>(*session_, fill, read)) {
      auto total = std::ranges::lower_bound(totals, check.address, {}, &ReplicaCheck::address);
      if (total == totals.end() || total->address != check.address)
        total = totals.insert(total, {check.address});
      total->pages += check.pages;
      total->lacking += check.lacking;
    }
    if (progress) progress(static_cast<double>(first + kSlotsPerVerify) / kSlots);
  }
  return totals;
}

Recovery Client::recover(const RecoverSpec& spec) const {
  const auto fill = [&](Router& router) {
    auto request = router.recoverRequest();
    request.setAcceptDataLoss(spec.accept_data_loss);
    request.setDryRun(spec.dry_run);
    return request;
  };
  return call_and_wait<Recovery>(*session_, fill,
                                 [](auto& response) { return wire::read(response.getRecovery()); });
}

}  // namespace bloomgrid
