#include "cluster/rpc/node_codec.h"

#include "cluster/control/map_convert.h"
#include "schema/convert.h"

namespace bloomgrid::wire {
namespace {

void put(capnp::List<KeyRun>::Builder out, const std::vector<cluster::KeyRun>& runs) {
  write_each(out, runs, [](KeyRun::Builder row, const cluster::KeyRun& run) {
    row.setFilter(raw(run.filter));
    row.setDigests(pack(run.digests));
    row.setMarks(pack(run.marks));
    row.setVersion(run.version);
    row.setGeneration(run.generation);
    if (run.extent) write(row.initExtent(), *run.extent);
  });
}

template <typename Reader>
ExtentPtr take_extent(Reader in) {
  return in.hasExtent() ? std::make_shared<const bloomgrid::Extent>(read(in.getExtent())) : nullptr;
}

std::vector<cluster::KeyRun> take(capnp::List<KeyRun>::Reader in) {
  return read_each(in, [](KeyRun::Reader row) {
    return cluster::KeyRun{FilterId{row.getFilter()},
                           unpack<Digest>(row.getDigests()),
                           unpack<Mark>(row.getMarks()),
                           row.getVersion(),
                           take_extent(row),
                           row.getGeneration()};
  });
}

void put(CopyScope::Builder out, const cluster::CopyScope& scope) {
  out.setTo(raw(scope.to));
  out.setEpoch(raw(scope.epoch));
  out.setSlots(pack_slots(scope.slots));
}

cluster::CopyScope take(CopyScope::Reader in) {
  return {NodeId{in.getTo()}, Epoch{in.getEpoch()}, unpack_slots(in.getSlots())};
}

// Requests.

void put(Request::Builder out, const cluster::GetMap& /*request*/) { out.setGetMap(); }

void put(Request::Builder out, const cluster::Lookup& request) {
  put(out.initLookup(count(request.runs)), request.runs);
}

void put(Request::Builder out, const cluster::Add& request) {
  put(out.initAdd(count(request.runs)), request.runs);
}

void put(Request::Builder out, const cluster::Replicate& request) {
  auto group = out.initReplicate();
  group.setEpoch(raw(request.epoch));
  put(group.initRuns(count(request.runs)), request.runs);
}

void put(Request::Builder out, const cluster::Heartbeat& request) {
  auto group = out.initHeartbeat();
  group.setFrom(raw(request.from));
  group.setEpoch(raw(request.epoch));
}

void put(Request::Builder out, const cluster::Poll& request) {
  auto group = out.initPoll();
  if (request.map) write(group.initMap(), *request.map);
  group.setWeighSlots(request.weigh_slots);
}

void put(Request::Builder out, const cluster::Verify& request) {
  auto group = out.initVerify();
  group.setSlots(pack_slots(request.slots));
  group.setRepair(request.repair);
  group.setSaveLater(request.save_later);
}

void put(Request::Builder out, const cluster::TakeInventory& /*request*/) {
  out.setTakeInventory();
}

void put(Request::Builder out, const cluster::Quiesce& request) {
  out.setQuiesce(pack_slots(request.slots));
}

void put(Request::Builder out, const cluster::Order& request) {
  auto group = out.initOrder();
  group.setEpoch(raw(request.epoch));
  group.setBinding(pack(request.binding));
  group.setKeepRetiring(request.keep_retiring);
}

void put(Request::Builder out, const cluster::Measure& request) {
  auto group = out.initMeasure();
  group.setFilters(pack(request.filters));
  group.setSlots(pack_slots(request.slots));
  group.setReadBits(request.depth == StatsDepth::kBits);
}

void put(Request::Builder out, const cluster::Survey& request) {
  put(out.initSurvey(), request.scope);
}

void put(Request::Builder out, const cluster::ComparePages& request) {
  auto group = out.initComparePages();
  put(group.initScope(), request.scope);
  write_each(group.initProbes(count(request.probes)), request.probes,
             [](PageProbe::Builder row, const cluster::PageProbe& probe) {
               row.setFilter(raw(probe.filter));
               row.setPartition(probe.page.partition);
               row.setLayer(probe.page.layer);
               row.setIndex(probe.page.index);
               row.setHash(probe.hash);
             });
}

cluster::PageProbe take_probe(PageProbe::Reader in) {
  return {
      FilterId{in.getFilter()}, {in.getPartition(), in.getLayer(), in.getIndex()}, in.getHash()};
}

// Replies.

void put(Reply::Builder out, Ok /*reply*/) { out.setDone(); }

void put(Reply::Builder out, const cluster::MapPtr& map) { write(out.initMap(), *map); }

void put(Reply::Builder out, const cluster::Verdicts& reply) {
  auto group = out.initVerdicts();
  group.setEpoch(raw(reply.epoch));
  group.setKeys(pack(reply.keys));
  if (reply.extent) write(group.initExtent(), *reply.extent);
}

void put(Reply::Builder out, const cluster::Replicated& reply) {
  auto group = out.initReplicated();
  group.setSuperseded(pack_slots(reply.superseded));
  group.setNoMemory(pack_slots(reply.no_memory));
}

void put(Reply::Builder out, const cluster::Pledge& reply) {
  auto group = out.initPledge();
  group.setEpoch(raw(reply.epoch));
  group.setSlots(pack_slots(reply.slots));
  group.setWindowTimeMillis(reply.window_time.time_since_epoch().count());
  if (reply.newer_map) write(group.initNewerMap(), *reply.newer_map);
}

void put(Reply::Builder reply, const cluster::Report& report) {
  Report::Builder out = reply.initReport();
  out.setEpoch(raw(report.epoch));
  write(out.initProgress(), report.progress);
  out.setProven(pack_slots(report.proven));
  out.setWaiting(pack_slots(report.waiting));
  out.setDistrusted(pack_slots(report.distrusted));
  write_each(out.initPeers(count(report.peers)), report.peers, [](auto row, const auto& peer) {
    row.setNode(raw(peer.first));
    row.setHeard(peer.second.heard);
    row.setSilenceNanos(peer.second.silence.count());
  });
  out.setDiskTrouble(report.disk_trouble);
  out.setCopyTrouble(report.copy_trouble);
  out.setMemoryUsed(report.memory_used);
  out.setMemoryLimit(report.memory_limit);
  out.setDiskUsed(report.disk_used);
  out.setVersion(report.version);
  out.setLeaving(report.leaving);
  out.setBytesCopied(report.bytes_copied);
  out.setSlotBytes(pack(report.slot_bytes));
  out.setWallTimeMillis(report.wall_time.time_since_epoch().count());
  out.setStrayAdds(report.stray_adds);
}

cluster::Report take(Report::Reader in) {
  cluster::Report report{.epoch = Epoch{in.getEpoch()},
                         .progress = read(in.getProgress()),
                         .proven = unpack_slots(in.getProven()),
                         .waiting = unpack_slots(in.getWaiting()),
                         .distrusted = unpack_slots(in.getDistrusted()),
                         .disk_trouble = in.getDiskTrouble(),
                         .copy_trouble = in.getCopyTrouble(),
                         .memory_used = in.getMemoryUsed(),
                         .memory_limit = in.getMemoryLimit(),
                         .disk_used = in.getDiskUsed(),
                         .version = in.getVersion(),
                         .leaving = in.getLeaving(),
                         .bytes_copied = in.getBytesCopied(),
                         .slot_bytes = unpack<std::uint64_t>(in.getSlotBytes()),
                         .wall_time = WallTime(WallTime::duration(in.getWallTimeMillis())),
                         .stray_adds = in.getStrayAdds()};
  for (const auto peer : in.getPeers()) {
    report.peers[NodeId{peer.getNode()}] = {peer.getHeard(), Duration(peer.getSilenceNanos())};
  }
  return report;
}

void put(Reply::Builder out, const cluster::Measure::Reply& reply) {
  write_each(out.initStats(count(reply)), reply, [](FilterStats::Builder row, const auto& stats) {
    row.setPartitions(stats.partitions);
    row.setLayers(stats.layers);
    row.setBits(stats.bits);
    row.setGrownCapacity(stats.grown_capacity);
    row.setInserted(stats.inserted);
    row.setBitsSet(stats.bits_set);
    row.setEstimatedCount(stats.estimated_count);
    row.setErrorRateSum(stats.error_rate_sum);
  });
}

bloomgrid::FilterStats take_stats(FilterStats::Reader in) {
  return {.partitions = in.getPartitions(),
          .layers = in.getLayers(),
          .bits = in.getBits(),
          .grown_capacity = in.getGrownCapacity(),
          .inserted = in.getInserted(),
          .bits_set = in.getBitsSet(),
          .estimated_count = in.getEstimatedCount(),
          .error_rate_sum = in.getErrorRateSum()};
}

void put_surveyed(SurveyedFilter::Builder out, const cluster::SurveyedFilter& filter) {
  out.setId(raw(filter.id));
  write(out.initPlan(), filter.plan);
  out.setPartitions(pack(filter.partitions));
  out.setLabel(pack(filter.label));
  write(out.initGeneration(), filter.generation);
}

cluster::SurveyedFilter take_surveyed(SurveyedFilter::Reader in) {
  return {FilterId{in.getId()}, read(in.getPlan()),
          unpack<cluster::SurveyedFilter::Partition>(in.getPartitions()), to_string(in.getLabel()),
          read(in.getGeneration())};
}

void put(Reply::Builder out, const cluster::Survey::Reply& reply) {
  write_each(out.initSurveyed(count(reply)), reply, put_surveyed);
}

void put(Reply::Builder out, const cluster::Verified& reply) {
  auto group = out.initVerified();
  group.setPages(reply.pages);
  group.setLacking(reply.lacking);
}

void put(Reply::Builder out, const cluster::Inventory& reply) {
  auto group = out.initInventory();
  if (reply.map) write(group.initMap(), *reply.map);
  group.setProven(pack_slots(reply.proven));
  write_each(group.initFilters(count(reply.filters)), reply.filters, put_surveyed);
}

void put(Reply::Builder out, const cluster::ComparePages::Reply& reply) {
  write_each(out.initPages(count(reply)), reply, [](PageCopy::Builder row, const auto& page) {
    row.setDropped(page.dropped);
    row.setLayerCount(page.layer_count);
    row.setBytes(pack(page.bytes));
  });
}

cluster::PageCopy take_page(PageCopy::Reader in) {
  return {in.getDropped(), in.getLayerCount(), to_string(in.getBytes())};
}

[[noreturn]] void unknown_message() {
  throw bloomgrid::Error(ErrorCode::kInvalid, "a message that this release does not know");
}

}  // namespace

void write(Request::Builder out, const cluster::NodeRequest& request) {
  std::visit([&](const auto& typed) { put(out, typed); }, request);
}

cluster::NodeRequest read(Request::Reader in) {
  switch (in.which()) {
    case Request::GET_MAP:
      return cluster::GetMap{};
    case Request::LOOKUP:
      return cluster::Lookup{take(in.getLookup())};
    case Request::ADD:
      return cluster::Add{take(in.getAdd())};
    case Request::REPLICATE:
      return cluster::Replicate{Epoch{in.getReplicate().getEpoch()},
                                take(in.getReplicate().getRuns())};
    case Request::HEARTBEAT:
      return cluster::Heartbeat{NodeId{in.getHeartbeat().getFrom()},
                                Epoch{in.getHeartbeat().getEpoch()}};
    case Request::POLL:
      return cluster::Poll{in.getPoll().hasMap() ? read(in.getPoll().getMap()) : nullptr,
                           in.getPoll().getWeighSlots()};
    case Request::VERIFY:
      return cluster::Verify{unpack_slots(in.getVerify().getSlots()), in.getVerify().getRepair(),
                             in.getVerify().getSaveLater()};
    case Request::TAKE_INVENTORY:
      return cluster::TakeInventory{};
    case Request::QUIESCE:
      return cluster::Quiesce{unpack_slots(in.getQuiesce())};
    case Request::ORDER: {
      const auto order = in.getOrder();
      return cluster::Order{Epoch{order.getEpoch()}, to_string(order.getBinding()),
                            order.getKeepRetiring()};
    }
    case Request::MEASURE: {
      const auto measure = in.getMeasure();
      return cluster::Measure{unpack<FilterId>(measure.getFilters()),
                              unpack_slots(measure.getSlots()),
                              measure.getReadBits() ? StatsDepth::kBits : StatsDepth::kCounters};
    }
    case Request::SURVEY:
      return cluster::Survey{take(in.getSurvey())};
    case Request::COMPARE_PAGES:
      return cluster::ComparePages{take(in.getComparePages().getScope()),
                                   read_each(in.getComparePages().getProbes(), take_probe)};
  }
  unknown_message();
}

void write(Reply::Builder out, const Result<cluster::NodeReply>& reply) {
  if (!reply.ok()) return write(out.initError(), reply.error());
  std::visit([&](const auto& typed) { put(out, typed); }, *reply);
}

cluster::NodeReply read(Reply::Reader in) {
  switch (in.which()) {
    case Reply::ERROR:
      throw read(in.getError());
    case Reply::DONE:
      return Ok{};
    case Reply::MAP:
      return read(in.getMap());
    case Reply::VERDICTS:
      return cluster::Verdicts{Epoch{in.getVerdicts().getEpoch()},
                               unpack<cluster::Verdict>(in.getVerdicts().getKeys()),
                               take_extent(in.getVerdicts())};
    case Reply::REPLICATED:
      return cluster::Replicated{unpack_slots(in.getReplicated().getSuperseded()),
                                 unpack_slots(in.getReplicated().getNoMemory())};
    case Reply::PLEDGE: {
      const auto pledge = in.getPledge();
      return cluster::Pledge{Epoch{pledge.getEpoch()}, unpack_slots(pledge.getSlots()),
                             pledge.hasNewerMap() ? read(pledge.getNewerMap()) : nullptr,
                             WallTime(WallTime::duration(pledge.getWindowTimeMillis()))};
    }
    case Reply::REPORT:
      return take(in.getReport());
    case Reply::STATS:
      return read_each(in.getStats(), take_stats);
    case Reply::SURVEYED:
      return read_each(in.getSurveyed(), take_surveyed);
    case Reply::VERIFIED:
      return cluster::Verified{in.getVerified().getPages(), in.getVerified().getLacking()};
    case Reply::INVENTORY: {
      const auto inventory = in.getInventory();
      return cluster::Inventory{inventory.hasMap() ? read(inventory.getMap()) : nullptr,
                                unpack_slots(inventory.getProven()),
                                read_each(inventory.getFilters(), take_surveyed)};
    }
    case Reply::PAGES:
      return read_each(in.getPages(), take_page);
  }
  unknown_message();
}

capnp::MessageSize size_hint(const cluster::NodeRequest& request) {
  std::uint64_t words = 64;
  std::visit(
      [&](const auto& typed) {
        if constexpr (requires { typed.runs; }) {
          for (const auto& run : typed.runs) words += 8 + run.digests.size() + run.marks.size() / 8;
        }
      },
      request);
  return {words, 0};
}

}  // namespace bloomgrid::wire
