#include "node/storage/records.h"

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <array>

#include "schema/convert.h"
#include "schema/stored.capnp.h"

namespace bloomgrid::node {
namespace {

template <typename Root, typename Fill>
std::string encode(const Fill& fill) {
  std::array<capnp::word, 32> scratch{};  // spares most messages an allocation
  capnp::MallocMessageBuilder message(kj::arrayPtr(scratch.data(), scratch.size()));
  fill(message.initRoot<Root>());
  const auto flat = capnp::messageToFlatArray(message);
  return {flat.asChars().begin(), flat.asChars().size()};
}

// Gives `read` the message and the bytes that follow it.
template <typename Root, typename Read>
auto decode(std::string_view bytes, const Read& read) {
  const auto damaged = [](const char* cause) {
    return Error(ErrorCode::kDamaged, std::string("a stored record is malformed: ") + cause);
  };
  try {
    kj::ArrayInputStream stream(wire::pack(bytes));
    // By default nothing over 64 MiB is read, which a huge filter's list of pages may be.
    capnp::ReaderOptions options;
    options.traversalLimitInWords += bytes.size() / sizeof(capnp::word);
    capnp::InputStreamMessageReader message(stream, options);
    return read(message.getRoot<Root>(), stream.tryGetReadBuffer());
  } catch (const kj::Exception& exception) {
    throw damaged(exception.getDescription().cStr());
  } catch (const Error& error) {
    throw damaged(error.what());
  }
}

template <typename Item>
std::string_view bytes_of(const std::vector<Item>& items) {
  const auto packed = wire::pack(items).asChars();
  return {packed.begin(), packed.size()};
}

void write(stored::LogRecord::Builder out, const OpenPartitions& change) {
  out.setFilter(raw(change.filter));
  auto open = out.initOpenPartitions();
  wire::write(open.initPlan(), change.plan);
  open.setPartitions(wire::pack(change.partitions));
  open.setLabel(wire::pack(change.label));
  open.setVersion(change.version);
  wire::write(open.initGeneration(), change.generation);
}

void write(stored::LogRecord::Builder out, const ClosePartitions& change) {
  out.setFilter(raw(change.filter));
  out.setClosePartitions(wire::pack(change.partitions));
}

void write(stored::LogRecord::Builder out, const DropFilter& change) {
  out.setFilter(raw(change.filter));
  out.setDropFilter();
}

void write(stored::LogRecord::Builder out, const AddKeys& change) {
  out.setFilter(raw(change.filter));
  out.setAddKeys(change.digests.size());
}

void write(stored::LogRecord::Builder out, const MergeExtent& change) {
  out.setFilter(raw(change.filter));
  wire::write(out.initMergeExtent(), *change.extent);
}

void write(stored::LogRecord::Builder out, const SetRoles& change) {
  out.setSetRoles(wire::pack(change.encoded));
}

LogRecord read_record(stored::LogRecord::Reader in, capnp::Data::Reader rest) {
  const FilterId filter{in.getFilter()};
  switch (in.which()) {
    case stored::LogRecord::OPEN_PARTITIONS:
      return OpenPartitions{filter,
                            wire::read(in.getOpenPartitions().getPlan()),
                            wire::unpack<std::uint32_t>(in.getOpenPartitions().getPartitions()),
                            wire::to_string(in.getOpenPartitions().getLabel()),
                            in.getOpenPartitions().getVersion(),
                            wire::read(in.getOpenPartitions().getGeneration())};
    case stored::LogRecord::CLOSE_PARTITIONS:
      return ClosePartitions{filter, wire::unpack<std::uint32_t>(in.getClosePartitions())};
    case stored::LogRecord::DROP_FILTER:
      return DropFilter{filter};
    case stored::LogRecord::ADD_KEYS: {
      const std::uint64_t keys = in.getAddKeys();
      if (keys > rest.size() || rest.size() != keys * (sizeof(Digest) + sizeof(Mark))) {
        throw Error(ErrorCode::kDamaged, "its keys are not as many as it says");
      }
      const std::size_t marks_at = keys * sizeof(Digest);
      return AddKeys{filter, wire::unpack<Digest>(rest.slice(0, marks_at)),
                     wire::unpack<Mark>(rest.slice(marks_at, rest.size()))};
    }
    case stored::LogRecord::MERGE_EXTENT:
      return MergeExtent{filter, std::make_shared<const Extent>(wire::read(in.getMergeExtent()))};
    case stored::LogRecord::SET_ROLES:
      return SetRoles{wire::to_string(in.getSetRoles())};
  }
  throw Error(ErrorCode::kDamaged, "its kind is unknown");
}

}  // namespace

EncodedRecord encode_record(const LogRecord& record) {
  EncodedRecord encoded{.message = encode<stored::LogRecord>([&](stored::LogRecord::Builder out) {
                          std::visit([&](const auto& change) { write(out, change); }, record);
                        })};
  if (const auto* keys = std::get_if<AddKeys>(&record)) {
    encoded.digests = bytes_of(keys->digests);
    encoded.marks = bytes_of(keys->marks);
  }
  return encoded;
}

LogRecord decode_record(std::string_view bytes) {
  return decode<stored::LogRecord>(bytes, read_record);
}

std::string encode_head(const CheckpointHead& head) {
  return encode<stored::Checkpoint>([&](stored::Checkpoint::Builder out) {
    out.setNode(raw(head.node));
    out.setNumber(head.number);
    out.setPosition(head.position);
    out.setRoles(wire::pack(head.roles));
    out.setFilters(head.filters);
    out.setLastSegment(head.last_segment);
    auto segments = out.initSegments(static_cast<unsigned>(head.segment_bytes.size()));
    for (unsigned next = 0; const auto& [id, bytes] : head.segment_bytes) {
      auto segment = segments[next++];
      segment.setId(id);
      segment.setBytes(bytes);
    }
  });
}

CheckpointHead decode_head(std::string_view bytes) {
  return decode<stored::Checkpoint>(bytes, [](stored::Checkpoint::Reader in, auto /*rest*/) {
    CheckpointHead head{.node = NodeId{in.getNode()},
                        .number = in.getNumber(),
                        .position = in.getPosition(),
                        .roles = wire::to_string(in.getRoles()),
                        .filters = in.getFilters(),
                        .last_segment = in.getLastSegment()};
    for (const auto segment : in.getSegments()) {
      head.segment_bytes[segment.getId()] = segment.getBytes();
    }
    return head;
  });
}

std::string encode_filter(const StoredFilter& filter) {
  return encode<stored::Filter>([&](stored::Filter::Builder out) {
    out.setId(raw(filter.id));
    wire::write(out.initPlan(), filter.plan);
    out.setLastPosition(filter.last_position);
    out.setLabel(wire::pack(filter.label));
    out.setVersion(filter.version);
    wire::write(out.initGeneration(), filter.generation);
    auto layers = out.initLayers(static_cast<unsigned>(filter.layers.size()));
    for (unsigned next = 0; const StoredLayer& layer : filter.layers) {
      auto entry = layers[next++];
      entry.setPartition(layer.partition);
      entry.setIndex(layer.index);
      entry.setCount(layer.count);
      entry.setBytes(layer.bytes);
      entry.setPages(wire::pack(layer.pages));
    }
  });
}

StoredFilter decode_filter(std::string_view bytes) {
  return decode<stored::Filter>(bytes, [](stored::Filter::Reader in, auto /*rest*/) {
    StoredFilter filter{.id = FilterId{in.getId()},
                        .plan = wire::read(in.getPlan()),
                        .last_position = in.getLastPosition(),
                        .label = wire::to_string(in.getLabel()),
                        .version = in.getVersion(),
                        .generation = wire::read(in.getGeneration())};
    for (const auto entry : in.getLayers()) {
      filter.layers.push_back({.partition = entry.getPartition(),
                               .index = entry.getIndex(),
                               .count = entry.getCount(),
                               .bytes = entry.getBytes(),
                               .pages = wire::unpack<SegmentId>(entry.getPages())});
    }
    return filter;
  });
}

}  // namespace bloomgrid::node
