#include <bloomgrid/client.h>
#include <fmt/core.h>

#include <set>

#include "client/backup_folder.h"
#include "client/transfer.h"
#include "common/base/files.h"
#include "common/base/time_of_day.h"
#include "common/base/units.h"

namespace bloomgrid {
namespace {

namespace fs = std::filesystem;
using client::BackedUp;
using client::CatalogEntry;

// A filter that is replaced this often while it is being read fails the backup.
constexpr int kMostAttempts = 5;

OnProgress part_of(const OnProgress& whole, std::size_t index, std::size_t parts) {
  if (!whole) return {};
  return
      [=](double done) { whole((static_cast<double>(index) + done) / static_cast<double>(parts)); };
}

// Where a filter is now: under any name, or else whatever has taken its place.
std::optional<CatalogEntry> trace(client::Session& session, const CatalogEntry& sought) {
  const std::vector<CatalogEntry> catalog = client::read_catalog(session);
  auto found = std::ranges::find(catalog, sought.id, &CatalogEntry::id);
  if (found == catalog.end()) found = std::ranges::find(catalog, sought.name, &CatalogEntry::name);
  return found == catalog.end() || found->loading ? std::nullopt : std::optional(*found);
}

// Returns the filter that it wrote; none if that has been dropped.
std::optional<CatalogEntry> back_up(client::Session& session, CatalogEntry filter,
                                    const fs::path& file, const OnProgress& progress) {
  for (int attempts = 1;; ++attempts) {
    const Status written = attempt([&] {
      const embedded::Head head = client::fetch_head(session, filter.name);
      if (head.source != filter.id)
        throw Error(ErrorCode::kUnavailable, quote(filter.name) + " keeps being replaced");
      write_file(file, [&](std::ostream& output) {
        client::export_filter(session, filter.name, head, output, progress);
      });
      return Ok{};
    });
    if (written.ok()) return filter;
    const std::optional<CatalogEntry> now = trace(session, filter);
    if (!now) {
      std::error_code never_made;
      fs::remove(file, never_made);
      return std::nullopt;
    }
    const bool moved = now->id != filter.id || now->name != filter.name;
    if (!moved || attempts == kMostAttempts) throw Error(written.error());
    filter = *now;
  }
}

void check_file(const fs::path& file, const BackedUp& filter) {
  read_file(file, [&](std::istream& input) {
    const embedded::Head head = client::read_head(input);
    if (head.source != filter.source)
      throw Error(ErrorCode::kDamaged, "it holds another filter than the manifest says");
    client::read_extents(input, head, [](const Extent&) {});
  });
}

bool has_expired(const BackedUp& filter) {
  return filter.expires_at && *filter.expires_at <= time_of_day();
}

// False if the filter expires first.
bool restore_filter(client::Session& session, const BackedUp& filter, const fs::path& file,
                    TakenNames taken, const OnProgress& progress) try {
  if (has_expired(filter)) return false;
  client::Destination to{filter.name,
                         taken == TakenNames::kReplace ? Existing::kReplace : Existing::kKeep};
  if (filter.expires_at)
    to.expires_in = std::max(*filter.expires_at - time_of_day(), WallTime::duration());
  read_file(file,
            [&](std::istream& input) { client::import_filter(session, to, input, progress); });
  return true;
} catch (const Error&) {
  if (has_expired(filter)) return false;  // as it was being given its name
  throw;
}

}  // namespace

// Filters keep the names that they had when it began.
BackupSummary Client::backup(const fs::path& folder, const OnProgress& progress) const {
  const std::vector<CatalogEntry> catalog = client::read_catalog(*session_);
  const client::BackupFolder target(folder);
  BackupSummary summary;
  std::vector<BackedUp> manifest;
  for (std::size_t index = 0; index < catalog.size(); ++index) {
    const CatalogEntry& filter = catalog[index];
    summary.skipped += filter.loading ? 1 : 0;
    if (filter.loading) continue;
    const fs::path file = client::file_of(folder, manifest.size(), filter.name);
    const auto source = back_up(*session_, filter, file, part_of(progress, index, catalog.size()));
    if (!source) continue;
    manifest.push_back({filter.name, source->id, source->expires_at});
    summary.bytes += fs::file_size(file);
  }
  target.finish(manifest);
  summary.filters = manifest.size();
  return summary;
}

BackupSummary Client::restore(const fs::path& folder, TakenNames taken,
                              const OnProgress& progress) const {
  const std::vector<BackedUp> manifest = client::read_manifest(folder);
  std::set<std::string> existing;
  for (CatalogEntry& filter : client::read_catalog(*session_))
    existing.insert(std::move(filter.name));
  std::vector<std::size_t> wanted;
  for (std::size_t index = 0; index < manifest.size(); ++index) {
    const BackedUp& filter = manifest[index];
    const bool in_the_way = existing.contains(filter.name) && taken != TakenNames::kReplace;
    if (in_the_way && taken == TakenNames::kRefuse) {
      throw Error(ErrorCode::kExists,
                  fmt::format("a filter named {} exists already, so nothing was restored",
                              quote(filter.name)));
    }
    if (!in_the_way && !has_expired(filter)) wanted.push_back(index);
  }
  for (const std::size_t index : wanted)
    check_file(client::file_of(folder, index, manifest[index].name), manifest[index]);

  BackupSummary summary{.skipped = manifest.size() - wanted.size()};
  for (const std::size_t index : wanted) {
    const BackedUp& filter = manifest[index];
    const fs::path file = client::file_of(folder, index, filter.name);
    const OnProgress part = part_of(progress, summary.filters, wanted.size());
    if (!restore_filter(*session_, filter, file, taken, part)) {
      ++summary.skipped;
      continue;
    }
    ++summary.filters;
    summary.bytes += fs::file_size(file);
  }
  return summary;
}

}  // namespace bloomgrid
