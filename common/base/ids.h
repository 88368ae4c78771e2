#pragma once

#include <cstdint>

namespace bloomgrid {

// Names one set of bits for ever: clearing a filter binds its name to a fresh id. Never 0.
enum class FilterId : std::uint64_t {};
// Made with a node's data folder and kept in it, so a wiped disk is a new node. Never 0.
enum class NodeId : std::uint64_t {};
// Rises with every change to the slot map.
enum class Epoch : std::uint64_t {};

template <typename Id>
constexpr std::uint64_t raw(Id id) {
  return static_cast<std::uint64_t>(id);
}

}  // namespace bloomgrid
