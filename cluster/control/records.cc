#include "cluster/control/records.h"

#include <capnp/message.h>
#include <capnp/serialize-packed.h>
#include <kj/io.h>

#include "cluster/control/map_convert.h"
#include "schema/convert.h"

namespace bloomgrid::cluster {
namespace {

constexpr char kFormatVersion = 1;

template <typename Record, typename Fill>
std::string encode_record(Fill fill) {
  capnp::MallocMessageBuilder message;
  fill(message.initRoot<Record>());
  kj::VectorOutputStream bytes;
  capnp::writePackedMessage(bytes, message);
  return kFormatVersion + wire::to_string(bytes.getArray().asConst());
}

template <typename Record, typename Read>
auto decode_record(std::string_view bytes, Read read) {
  if (!bytes.starts_with(kFormatVersion)) {
    throw Error(ErrorCode::kInvalid, "a cluster record is not in a format that this release reads");
  }
  try {
    kj::ArrayInputStream input(wire::pack(bytes.substr(1)));
    capnp::PackedMessageReader message(input);
    return read(message.getRoot<Record>());
  } catch (const kj::Exception&) {
    throw Error(ErrorCode::kDamaged, "a cluster record cannot be decoded");
  }
}

}  // namespace

std::string encode(const SlotMap& map) {
  return encode_record<wire::SlotMap>([&](auto out) { wire::write(out, map); });
}

std::string encode(const Registration& node) {
  return encode_record<wire::Registration>([&](auto out) { wire::write(out, node); });
}

std::string encode(const Binding& binding) {
  return encode_record<wire::Binding>([&](wire::Binding::Builder out) {
    out.setName(wire::pack(binding.name));
    out.setId(raw(binding.id));
    wire::write(out.initPlan(), binding.plan);
    wire::write(out.initHashing(), binding.hashing);
    out.setPending(binding.pending);
    out.setRetiring(wire::pack(binding.retiring));
    out.setLostPartitions(binding.lost_partitions);
    out.setVersion(binding.version);
    out.setRenamed(binding.renamed_to.has_value());
    if (binding.renamed_to) out.setRenamedTo(wire::pack(*binding.renamed_to));
    out.setExpiresAtMillis(binding.expires_at.value_or(WallTime()).time_since_epoch().count());
    if (!binding.loading) return;
    auto loading = out.initLoading();
    loading.setStaged(binding.loading->staged);
    loading.setSource(binding.loading->source);
    loading.setNext(binding.loading->next.packed());
  });
}

std::string encode(const StoredRoles& roles) {
  return encode_record<wire::Roles>([&](wire::Roles::Builder out) {
    wire::write(out.initMap(), *roles.map);
    out.setDistrusted(wire::pack_slots(roles.distrusted));
    out.setWindowLagMillis(roles.window_lag.count());
  });
}

MapPtr decode_map(std::string_view bytes) {
  return decode_record<wire::SlotMap>(bytes, [](auto in) { return wire::read(in); });
}

Registration decode_registration(std::string_view bytes) {
  return decode_record<wire::Registration>(bytes, [](auto in) { return wire::read(in); });
}

Binding decode_binding(std::string_view bytes) {
  return decode_record<wire::Binding>(bytes, [](wire::Binding::Reader in) {
    Binding binding{.name = wire::to_string(in.getName()),
                    .id = FilterId{in.getId()},
                    .plan = wire::read(in.getPlan()),
                    .hashing = wire::read(in.getHashing()),
                    .pending = in.getPending(),
                    .retiring = wire::unpack<Retiring>(in.getRetiring()),
                    .lost_partitions = in.getLostPartitions(),
                    .version = in.getVersion()};
    if (in.getRenamed()) binding.renamed_to = wire::to_string(in.getRenamedTo());
    if (const std::int64_t millis = in.getExpiresAtMillis(); millis != 0) {
      binding.expires_at = WallTime(WallTime::duration(millis));
    }
    if (in.hasLoading()) {
      const auto loading = in.getLoading();
      binding.loading = {loading.getStaged(), loading.getSource(),
                         ExtentId::unpack(loading.getNext())};
    }
    validate(binding.plan);
    return binding;
  });
}

StoredRoles decode_roles(std::string_view bytes) {
  return decode_record<wire::Roles>(bytes, [](wire::Roles::Reader in) {
    return StoredRoles{wire::read(in.getMap()), wire::unpack_slots(in.getDistrusted()),
                       WallTime::duration(in.getWindowLagMillis())};
  });
}

}  // namespace bloomgrid::cluster
