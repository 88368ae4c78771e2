#include "tools/server/serve_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>

#include "cluster/control/records.h"
#include "common/base/units.h"

namespace bloomgrid::tools {
namespace fs = std::filesystem;
namespace {

constexpr unsigned kMostNodes = 64;
constexpr std::string_view kCatalog = "catalog";

[[noreturn]] void refuse(const fs::path& folder, ErrorCode code, std::string_view cause) {
  throw Error(code, fmt::format("the data folder {} {}", quote(folder.native()), cause));
}

const fs::path& checked(const fs::path& folder, std::optional<unsigned> nodes) {
  if (nodes && (*nodes == 0 || *nodes > kMostNodes)) {
    throw Error(ErrorCode::kInvalid, fmt::format("--nodes must be from 1 to {}", kMostNodes));
  }
  if (std::error_code unreadable; fs::exists(folder / "NODE", unreadable)) {
    refuse(folder, ErrorCode::kInvalid, "is that of one node of a cluster");
  }
  return folder;
}

}  // namespace

ServeFolder::Lock::Lock(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (!failure) descriptor_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) {
    refuse(folder, ErrorCode::kStorage,
           "cannot be opened: " + (failure ? failure.message() : std::strerror(errno)));
  }
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    close(descriptor_);
    refuse(folder, ErrorCode::kInvalid, "is in use by another process");
  }
}

ServeFolder::Lock::~Lock() { close(descriptor_); }

ServeFolder::ServeFolder(const fs::path& path, std::optional<unsigned> nodes)
    : path_(checked(path, nodes)), lock_(path), store_(path / kCatalog), nodes_(nodes.value_or(1)) {
  const cluster::KeySpace contents = store_.snapshot();
  for (const cluster::Entry& entry : contents.list(cluster::kFiltersPrefix)) {
    const cluster::Binding binding = cluster::decode_binding(entry.value);
    known_filters_.push_back(binding.id);
    for (const cluster::Retiring& old : binding.retiring) known_filters_.push_back(old.id);
  }
  std::ranges::sort(known_filters_);

  const std::optional<cluster::Entry> map = contents.get(cluster::kMapKey);
  if (!map) return;
  map_ = {cluster::decode_map(map->value), map->revision};
  nodes_ = static_cast<unsigned>(map_.map->nodes.size());
  if (nodes && nodes != nodes_) {
    refuse(path, ErrorCode::kInvalid,
           fmt::format("was made with --nodes {}, not {}", nodes_, *nodes));
  }
  for (unsigned index = 0; index < nodes_; ++index) {
    if (std::error_code unreadable; !fs::exists(node_path(index), unreadable)) {
      refuse_as_damaged(node_path(index).filename().native() + " is missing");
    }
  }
}

bool ServeFolder::claims(const fs::path& path) {
  std::error_code unreadable;
  const fs::path real = fs::canonical(path, unreadable);
  return fs::exists(path / kCatalog, unreadable) ||
         (real.filename().native().starts_with("node-") &&
          fs::exists(real.parent_path() / kCatalog / "CURRENT", unreadable));
}

fs::path ServeFolder::node_path(unsigned index) const {
  return path_ / fmt::format("node-{}", index);
}

void ServeFolder::check_node(unsigned index, const node::Core& node) const {
  const std::string name = node_path(index).filename();
  if (map_.map && map_.map->nodes[index].id != node.id) {
    refuse_as_damaged(name + " has been emptied or replaced");
  }
  const std::string roles = node.holdings.roles();
  const Epoch seen = roles.empty() ? Epoch{} : cluster::decode_roles(roles).map->epoch;
  const auto known = [&](const auto& held) {
    return held->generation.number != 0 || std::ranges::binary_search(known_filters_, held->id);
  };
  if (seen > (map_.map ? map_.map->epoch : Epoch{}) ||
      !std::ranges::all_of(node.holdings.all(), known)) {
    refuse_as_damaged("the catalog is missing, or older than " + name);
  }
  if (map_.map && map_.map->nodes[index].progress.log_position > node.journal.synced_position()) {
    refuse_as_damaged(name + " is an old copy");
  }
}

void ServeFolder::refuse_as_damaged(const std::string& cause) const {
  refuse(path_, ErrorCode::kDamaged, "is damaged: " + cause);
}

}  // namespace bloomgrid::tools
