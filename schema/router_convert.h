#pragma once

#include <bloomgrid/answer.h>
#include <bloomgrid/cluster_change.h>
#include <bloomgrid/cluster_status.h>
#include <bloomgrid/filter_info.h>

#include "schema/convert.h"
#include "schema/router.capnp.h"

// Between our types and those of router.capnp.
namespace bloomgrid::wire {

void write(KeyAnswers::Builder out, const Answers& answers);
// Throws kUnavailable unless it answers `keys` keys.
Answers read(KeyAnswers::Reader in, std::size_t keys);

void write(HashSpec::Builder out, const bloomgrid::HashSpec& spec);
bloomgrid::HashSpec read(HashSpec::Reader in);

void write(FilterInfo::Builder out, const bloomgrid::FilterInfo& info);
bloomgrid::FilterInfo read(FilterInfo::Reader in);

void write(ClusterStatus::Builder out, const bloomgrid::ClusterStatus& status);
bloomgrid::ClusterStatus read(ClusterStatus::Reader in);

void write(RebalanceSpec::Builder out, const bloomgrid::RebalanceSpec& spec);
bloomgrid::RebalanceSpec read(RebalanceSpec::Reader in);

void write(RebalancePlan::Builder out, const bloomgrid::RebalancePlan& plan);
bloomgrid::RebalancePlan read(RebalancePlan::Reader in);

void write(ReplicaCheck::Builder out, const bloomgrid::ReplicaCheck& check);
bloomgrid::ReplicaCheck read(ReplicaCheck::Reader in);

void write(Recovery::Builder out, const bloomgrid::Recovery& recovery);
bloomgrid::Recovery read(Recovery::Reader in);

}  // namespace bloomgrid::wire
