#pragma once

#include <cstdint>
#include <filesystem>

// What this process may use of the machine.
namespace bloomgrid::tools {

unsigned usable_cores();

// The machine's memory, or the tightest limit of this process's cgroup and those above it. `root`
// is where /proc and /sys are found.
std::uint64_t usable_memory(const std::filesystem::path& root = "/");

// The share of `usable` that may go to bits, leaving room for buffers, queues and the rest.
std::uint64_t memory_for_bits(std::uint64_t usable, unsigned nodes);

// A server needs a descriptor for each connection and data file.
void raise_descriptor_limit();

}  // namespace bloomgrid::tools
