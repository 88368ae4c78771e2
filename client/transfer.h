#pragma once

#include <bloomgrid/remote_filter.h>

#include "client/session.h"
#include "common/embedded/chunks.h"

// Moving one filter between a cluster and a stream. These wait, and throw what goes wrong.
namespace bloomgrid::client {

struct CatalogEntry {
  std::string name;
  std::uint64_t id = 0;
  bool loading = false;
  std::optional<WallTime> expires_at;  // by this machine's clock
};
std::vector<CatalogEntry> read_catalog(Session& session);

// Of the filter that has the name now. Its source is that filter's id.
embedded::Head fetch_head(Session& session, std::string_view name);
void export_filter(Session& session, std::string_view name, const embedded::Head& head,
                   std::ostream& output, const OnProgress& progress);

// An export is its head, and then extents up to the end of the stream. These throw kDamaged.
embedded::Head read_head(std::istream& input);
void read_extents(std::istream& input, const embedded::Head& head,
                  const std::function<void(const Extent&)>& take);

struct Destination {
  std::string name;
  Existing existing = Existing::kKeep;
  std::optional<std::chrono::milliseconds> expires_in;
};
void import_filter(Session& session, const Destination& to, std::istream& input,
                   const OnProgress& progress);

}  // namespace bloomgrid::client
