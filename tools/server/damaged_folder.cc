#include "tools/server/damaged_folder.h"

#include <fmt/chrono.h>

#include <set>

#include "common/base/log.h"
#include "common/base/units.h"
#include "node/storage/data_folder.h"

namespace bloomgrid::tools {
namespace fs = std::filesystem;
namespace {

// The node that the NODE file names, or if that is the damaged part, any that has had the address.
std::set<NodeId> possible_owners(node::DataFolder& folder, bool has_node_file,
                                 const std::string& address, const cluster::SlotMap& map) {
  const auto read_node_file = [&] {
    folder.open([] {});
    return Ok{};
  };
  const bool named = has_node_file && attempt(read_node_file).ok();
  std::set<NodeId> owners;
  for (const cluster::NodeEntry& node : map.nodes) {
    if (named ? node.id == folder.node_id() : node.address == address) owners.insert(node.id);
  }
  return owners;
}

// NODE goes last: a crash half way leaves a folder that is still damaged, and still has its name.
fs::path move_aside(const fs::path& folder, const node::DataFolder& locked) try {
  const std::time_t now = std::time(nullptr);
  fs::path aside = folder / fmt::format("damaged-{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  while (!fs::create_directory(aside)) aside += "+";
  for (const fs::path& part : {locked.log_path(), locked.pages_path(), folder / "NODE"}) {
    if (fs::exists(fs::symlink_status(part))) fs::rename(part, aside / part.filename());
  }
  return aside;
} catch (const fs::filesystem_error& failure) {
  throw Error(ErrorCode::kStorage, fmt::format("cannot set aside the damaged data in {}: {}",
                                               quote(folder.native()), failure.code().message()));
}

}  // namespace

void set_damaged_folder_aside(const fs::path& folder, const std::string& address,
                              const cluster::MapPtr& map, const Error& damage) {
  const auto refusal = [&](std::string_view reason) {
    return Error(ErrorCode::kDamaged,
                 fmt::format("{}; it is left as it is, because {}", damage.what(), reason));
  };
  if (!map) throw refusal("etcd has no cluster to rebuild it from");
  node::DataFolder locked(folder, nullptr);
  const std::set<NodeId> owners =
      possible_owners(locked, fs::exists(folder / "NODE"), address, *map);
  if (owners.empty()) throw refusal("the cluster does not know this node");
  const cluster::SlotSet only_here = map->slots_where([&](const cluster::Slot& slot) {
    return std::ranges::all_of(slot.members, [&](NodeId node) { return owners.contains(node); });
  });
  if (only_here.any()) {
    throw refusal(fmt::format("{} slots have no other in-sync replica", only_here.count()));
  }
  log::warn("moved the damaged data to {}, and starting as a new node that its peers will refill",
            quote(move_aside(folder, locked).native()));
}

}  // namespace bloomgrid::tools
