#pragma once

#include "cluster/control/records.h"
#include "node/service/core.h"

// Making and freeing the generations of filters with a window.
namespace bloomgrid::node {

// Safe while other loops open and close the generation's partitions.
bool is_open(const HeldFilter& generation, std::uint32_t partition);
// Opens those of `partitions` that the filter itself has open. Null if the generation is still not
// held. Throws kNoMemory.
std::shared_ptr<HeldFilter> open_generation(Holdings& holdings, HeldFilter& filter,
                                            std::uint64_t number,
                                            std::vector<std::uint32_t> partitions);

// The slots in which the clocks are close enough for this window; none if some are too far apart.
std::optional<SlotSet> agreeing_slots(Core& core, const Window& window, Instant now);

// The rest is for the home loop.

// Sets the window clock, never behind what the node has stored.
void start_window_clock(Core& core, const Scheduler& clock, const cluster::StoredRoles& stored);
// Keeps the window clock, noting in `stored` how far it lags, and frees what has expired by it.
void age_windows(Core& core, const Scheduler& clock, cluster::StoredRoles& stored);

}  // namespace bloomgrid::node
