#include <sstream>

#include "common/base/gather.h"
#include "common/embedded/chunks.h"
#include "router/resp/command_parts.h"

// A dump is the export format, a chunk at a time. An iterator is 0 for the head, and otherwise one
// more than an extent's packed id.
namespace bloomgrid::router::resp {
namespace {

// An iterator has no room for a generation.
Error no_windows() {
  return {ErrorCode::kInvalid,
          "a filter with a window is moved by 'bloomgrid export' and 'import', not in chunks"};
}

struct Chunk {
  std::uint64_t next_iterator = 0;
  std::string bytes;
};

template <typename... Parts>
Chunk encode(ExtentId next, const Parts&... parts) {
  std::ostringstream bytes;
  embedded::write_chunk(bytes, parts...);
  return {next.packed() + 1, std::move(bytes).str()};
}

void scan_dump(Peer& peer, Command command, const Done& done) {
  const auto iterator = parse<std::uint64_t>(command[2], "Second argument must be numeric");
  const auto reply = replying<Chunk>(done, [](Reply& it, const Chunk& chunk) {
    it.array(2).integer(chunk.next_iterator).bulk(chunk.bytes);
  });
  const auto found = [=, &peer](const BindingPtr& filter) {
    if (filter->plan.spec.window_millis != 0) return reply(no_windows());
    const std::uint64_t source = raw(filter->id);
    if (iterator == 0)
      return reply(encode({}, embedded::Head{filter->plan, filter->hashing, source}));
    const ExtentId id = ExtentId::unpack(iterator - 1);
    if (id.ends(filter->plan)) return reply(Chunk());
    peer.router.extents.read(*filter, id, peer.deadline(),
                             or_fail<Extent>(reply, [=](const Extent& extent) {
                               reply(encode(extent.next, source, extent));
                             }));
  };
  peer.router.names.find_fresh(std::string(command[1]), peer.deadline(),
                               or_fail<BindingPtr>(reply, found));
}

// Calls `read(chunk)` on one whole chunk.
template <typename Read>
auto decode(std::string_view bytes, Read read) {
  return attempt([&] {
    std::istringstream input{std::string(bytes)};
    embedded::FileReader chunk(input);
    auto value = read(chunk);
    if (input.peek() != EOF) throw Error(ErrorCode::kInvalid, "there are bytes after the chunk");
    return value;
  });
}

void set_progress(Peer& peer, const cluster::Binding& filter, ExtentId next,
                  const Callback<Ok>& done) {
  const auto set = [next](cluster::Binding& binding, WallTime) {
    if (binding.loading) binding.loading->next = next;
  };
  peer.router.names.amend(filter.name, filter.id, set, peer.deadline(), done);
}

void begin_load(Peer& peer, const std::string& name, const embedded::Head& head,
                const Callback<Ok>& done) {
  if (head.plan.spec.window_millis != 0) return done(no_windows());
  const cluster::NewFilter filter{
      .name = name,
      .plan = head.plan,
      .hash = {head.hashing.function, head.hashing.seed, head.hashing.name},
      .loading = cluster::Loading{.source = head.source}};
  peer.router.names.create(filter, peer.deadline(),
                           or_fail<BindingPtr>(done, [done](const auto&) { done(Ok{}); }));
}

// A chunk may be sent again, but none left out. The last one lets the filter answer.
void continue_load(Peer& peer, const BindingPtr& filter, Extent extent, const Callback<Ok>& done) {
  if (extent.id > filter->loading->next) {
    return done(Error(ErrorCode::kInvalid, "an earlier chunk has not been loaded"));
  }
  const auto written = [=, &peer, next = extent.next](Ok) {
    if (next <= filter->loading->next) return done(Ok{});
    if (!next.ends(filter->plan)) return set_progress(peer, *filter, next, done);
    peer.router.names.rename(
        {.from = filter->name, .id = filter->id, .to = filter->name, .ends_loading = true},
        peer.deadline(), done);
  };
  peer.router.extents.write(*filter, std::move(extent), peer.deadline(),
                            or_fail<Ok>(done, written));
}

void load_chunk(Peer& peer, Command command, const Done& done) {
  const bool is_head = parse<std::int64_t>(command[2], "ERR Second argument must be numeric") == 1;
  const auto reply = replying<Ok>(done, [](Reply& it, Ok) { write_ok(it); });
  const auto found = [=, &peer](const Result<BindingPtr>& filter) {
    const bool loading = filter.ok() && (*filter)->loading;
    if (!filter.ok() && !(is_head && filter.is(ErrorCode::kNotFound))) return reply(filter.error());
    if (!command[3].starts_with("BLOOMGRD")) {
      return reply(Error(ErrorCode::kInvalid,
                         "received bad data: only Bloomgrid's own dumps can be loaded, so add a "
                         "RedisBloom filter's keys again"));
    }
    if (is_head) {
      const Result<embedded::Head> head = decode(command[3], embedded::read_head);
      if (!head.ok()) return reply(head.error());
      // A later dump of the same filter may have more in the chunks that are loaded already.
      const bool again = loading && (*filter)->loading->source == head->source;
      return again ? set_progress(peer, **filter, {}, reply)
                   : begin_load(peer, std::string(command[1]), *head, reply);
    }
    if (!loading) return reply(Error(ErrorCode::kInvalid, "the filter is not being loaded"));
    Result<Extent> extent = decode(command[3], [&](embedded::FileReader& chunk) {
      return embedded::read_extent(chunk, (*filter)->loading->source);
    });
    extent.ok() ? continue_load(peer, *filter, std::move(*extent), reply) : reply(extent.error());
  };
  peer.router.names.find_fresh(std::string(command[1]), peer.deadline(), found);
}

constexpr auto kCommands = std::to_array<CommandSpec>({
    {"bf.scandump", Role::kRead, 3, 3, scan_dump},
    {"bf.loadchunk", Role::kWrite, 4, 4, load_chunk},
});

}  // namespace

std::span<const CommandSpec> transfer_commands() { return kCommands; }

}  // namespace bloomgrid::router::resp
