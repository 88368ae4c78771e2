#pragma once

#include <filesystem>
#include <span>

#include "cluster/control/embedded_store.h"
#include "cluster/control/members.h"
#include "node/service/core.h"

namespace bloomgrid::tools {

// The data folder of `serve`: a catalog, and a folder for each node. Its parts vouch for each
// other, since a lost catalog entry would make a filter look empty to a Redis client.
class ServeFolder {
 public:
  // Locks it, and makes it if need be. Throws kInvalid if another process has it or it has another
  // number of nodes than `nodes`, and kDamaged if a node's folder is missing.
  ServeFolder(const std::filesystem::path& path, std::optional<unsigned> nodes);

  // Whether `path` is such a folder, or that of one of its nodes.
  static bool claims(const std::filesystem::path& path);

  [[nodiscard]] cluster::EmbeddedStore& store() { return store_; }
  // As the folder was found; it has no map if it is new.
  [[nodiscard]] const cluster::Members::StoredMap& map() const { return map_; }
  [[nodiscard]] unsigned nodes() const { return nodes_; }
  [[nodiscard]] std::filesystem::path node_path(unsigned index) const;

  // Throws kDamaged unless the node is the one that the catalog knows, as it knows it.
  void check_node(unsigned index, const node::Core& node) const;

 private:
  class Lock {
   public:
    explicit Lock(const std::filesystem::path& folder);
    ~Lock();

   private:
    int descriptor_ = -1;
  };

  [[noreturn]] void refuse_as_damaged(const std::string& cause) const;

  const std::filesystem::path path_;
  const Lock lock_;
  cluster::EmbeddedStore store_;
  cluster::Members::StoredMap map_;
  std::vector<FilterId> known_filters_;  // sorted
  unsigned nodes_ = 0;
};

}  // namespace bloomgrid::tools
