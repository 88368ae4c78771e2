#pragma once

#include "cluster/model/slot_map.h"
#include "schema/cluster.capnp.h"

// The parts of schema/cluster.capnp that also travel between nodes.
namespace bloomgrid::wire {

void write(SlotMap::Builder out, const cluster::SlotMap& map);
// Throws kInvalid for a map that is not safe to use.
cluster::MapPtr read(SlotMap::Reader in);

void write(Registration::Builder out, const cluster::Registration& node);
cluster::Registration read(Registration::Reader in);

void write(Progress::Builder out, const cluster::Progress& progress);
cluster::Progress read(Progress::Reader in);

capnp::Data::Reader pack_slots(const cluster::SlotSet& slots);
// Throws kInvalid if it has another size.
cluster::SlotSet unpack_slots(capnp::Data::Reader in);

}  // namespace bloomgrid::wire
