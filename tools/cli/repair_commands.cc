#include <fmt/core.h>

#include <memory>

#include "common/base/units.h"
#include "common/json/json.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/confirm.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"

namespace bloomgrid::tools {
namespace {

constexpr int kExitReplicasDiffer = 3;

struct VerifyOptions {
  bool repair = false;
  ClientSettings client;
};

std::vector<ReplicaCheck> verify_with_progress(const VerifyOptions& options) {
  Progress progress(true);
  return Client(options.client.connection).verify(options.repair, [&](double done) {
    progress.update("comparing", done);
  });
}

void verify(const VerifyOptions& options) {
  Table table = {{"ADDRESS", "COMPARED", "LACKING"}};
  boost::json::array replicas;
  ReplicaCheck total;
  for (const ReplicaCheck& check : verify_with_progress(options)) {
    table.push_back({check.address, format_count(check.pages), format_count(check.lacking)});
    replicas.push_back(boost::json::object{
        {"address", check.address}, {"pages", check.pages}, {"lacking", check.lacking}});
    total.pages += check.pages;
    total.lacking += check.lacking;
  }
  if (options.client.json) {
    print(json_line({{"replicas", std::move(replicas)},
                     {"pages", total.pages},
                     {"lacking", total.lacking},
                     {"repaired", options.repair}}));
  } else {
    print_table(table);
    const std::string pages = count_of(total.lacking, "page");
    print(total.pages == 0     ? "there is nothing to compare: no filter has two replicas\n"
          : total.lacking == 0 ? "the replicas agree\n"
          : options.repair     ? "repaired " + pages + "\n"
                           : "the replicas differ in " + pages + "; --repair makes them agree\n");
  }
  if (total.lacking > 0 && !options.repair) throw ExitWith(kExitReplicasDiffer);
}

struct RecoverOptions {
  RecoverSpec spec;
  ClientSettings client;
};

boost::json::object recovery_json(const Recovery& recovery) {
  boost::json::array losses;
  for (const Recovery::Loss& loss : recovery.losses) {
    boost::json::object entry{{"lost_partitions", loss.lost_partitions},
                              {"partitions", loss.partitions}};
    set_bytes(entry, "name", loss.filter);
    losses.push_back(std::move(entry));
  }
  return {{"map_rebuilt", recovery.map_rebuilt},
          {"filters", recovery.filters},
          {"bindings_changed", recovery.bindings_changed},
          {"slots_lost", recovery.slots_lost},
          {"losses", std::move(losses)}};
}

std::string describe(const Recovery& recovery) {
  std::string text = fmt::format(
      "slot map: {}\ncatalog: {}, {} to correct\nslots with no replica left: {}\n",
      recovery.map_rebuilt ? "to rebuild from the nodes" : "up to date",
      count_of(recovery.filters, "filter"), recovery.bindings_changed, recovery.slots_lost);
  for (const Recovery::Loss& loss : recovery.losses) {
    text += fmt::format("{} loses {} of its {}, which will answer \"maybe\" until it is cleared\n",
                        quote(loss.filter), loss.lost_partitions,
                        count_of(loss.partitions, "partition"));
  }
  return text;
}

void recover(const RecoverOptions& options) {
  const Client client(options.client.connection);
  Recovery recovery = client.recover({options.spec.accept_data_loss, true});
  if (!options.client.json) print(describe(recovery));
  const bool needed = recovery.map_rebuilt || recovery.bindings_changed + recovery.slots_lost > 0;
  if (needed && !options.spec.dry_run) {
    if (options.spec.accept_data_loss && !options.client.yes) {
      confirm("give up the nodes that do not answer, which must be off for good");
      if (client.recover({true, true}).slots_lost > recovery.slots_lost) {
        throw Error(ErrorCode::kInvalid, "more nodes have gone meanwhile: run the command again");
      }
    }
    recovery = client.recover(options.spec);
  }
  if (options.client.json) return print(json_line(recovery_json(recovery)));
  if (!needed || !options.spec.dry_run)
    print(needed ? "recovered\n" : "there is nothing to recover\n");
}

}  // namespace

Command verify_command() {
  auto options = std::make_shared<VerifyOptions>();
  return {
      .name = "verify",
      .summary = "Compare the replicas, page by page",
      .details =
          R"(It is safe under load. A page is lacking if another replica has bits in it that this one does not.
An add that failed can leave such bits, which do no harm and are evened out after the fault.

Exit status: 0 if the replicas agree or have been repaired, 3 if they differ.)",
      .flags =
          join({{toggle("--repair", "Give each replica the bits that it lacks", options->repair)},
                client_flags(options->client)}),
      .run = [options] { verify(*options); }};
}

Command recover_command() {
  auto options = std::make_shared<RecoverOptions>();
  const Flags own = {toggle("--accept-data-loss", "Give up on the nodes that do not answer",
                            options->spec.accept_data_loss),
                     toggle("--dry-run", "Only say what would change", options->spec.dry_run)};
  return {.name = "recover",
          .summary = "Rebuild etcd's contents from the nodes, or give up lost slots",
          .details = R"(Run it after etcd has been lost or restored, with every node running.

With --accept-data-loss, slots whose every replica is gone go to live nodes. It first names the
filters that are hit. Their lost partitions answer "maybe" until they are cleared or replaced.)",
          .flags = join({own, client_flags(options->client)}),
          .run = [options] { recover(*options); }};
}

}  // namespace bloomgrid::tools
