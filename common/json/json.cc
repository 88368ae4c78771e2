#include "common/json/json.h"

#include <fmt/ranges.h>

#include <boost/json/serialize.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <cmath>
#include <span>

namespace bloomgrid {
namespace {

std::string name_among(const auto& names, auto value) {
  const auto index = static_cast<std::size_t>(value);
  return std::string(index < names.size() ? names[index] : "unknown");
}

}  // namespace

std::string name_of(Health health) {
  return name_among(std::array{"healthy", "degraded", "unavailable"}, health);
}

std::string name_of(NodeState state) {
  return name_among(std::array{"up", "catching-up", "failing", "down", "spare"}, state);
}

std::string json_line(const boost::json::value& value) {
  return boost::json::serialize(value) + "\n";
}

std::string as_unicode(std::string_view bytes) {
  return boost::nowide::utf::convert_string<char>(bytes.data(), bytes.data() + bytes.size());
}

void set_bytes(boost::json::object& object, std::string_view field, std::string_view bytes) {
  const std::string text = as_unicode(bytes);
  object[field] = text;
  if (text != bytes) {
    object[fmt::format("{}_hex", field)] =
        fmt::format("{:02x}", fmt::join(std::as_bytes(std::span(bytes)), ""));
  }
}

boost::json::object spec_json(const FilterSpec& spec) {
  boost::json::object json{{"capacity", spec.capacity},
                           {"error_rate", spec.error_rate},
                           {"layout", name_among(kLayoutNames, spec.layout)},
                           {"expansion", spec.expansion},
                           {"partitions", spec.partitions}};
  if (spec.window_millis != 0) json["window_millis"] = spec.window_millis;
  return json;
}

boost::json::object info_json(const FilterInfo& info) {
  boost::json::object json;
  set_bytes(json, "name", info.name);
  const boost::json::object spec = spec_json(info.spec);
  json.insert(spec.begin(), spec.end());
  json.insert({{"bits", info.bits},
               {"bytes", info.bits / 8},
               {"hashes", info.hashes},
               {"hash", name_among(kHashNames, info.hashing.function)},
               {"seed", std::to_string(info.hashing.seed)},
               {"layers", info.layers},
               {"lost_partitions", info.lost_partitions},
               {"current_capacity", info.current_capacity},
               {"inserted", info.inserted}});
  if (!info.hashing.name.empty()) set_bytes(json, "hash_name", info.hashing.name);
  if (info.expires_in_millis) json["expires_in_millis"] = *info.expires_in_millis;
  if (info.estimates) {
    json.insert({{"estimated_count", std::llround(info.estimates->count)},
                 {"fill_ratio", info.estimates->fill_ratio},
                 {"estimated_error_rate", info.estimates->error_rate}});
  }
  return json;
}

std::string list_json_line(const std::vector<FilterInfo>& filters) {
  std::string line = "[";
  for (const FilterInfo& info : filters) {
    if (line.size() > 1) line += ',';
    line += boost::json::serialize(info_json(info));
  }
  return std::move(line) + "]\n";
}

boost::json::object overlap_json(const Overlap& keys) {
  return {{"first", std::llround(keys.first)},
          {"second", std::llround(keys.second)},
          {"shared", std::llround(keys.shared)}};
}

boost::json::object status_json(const ClusterStatus& status) {
  boost::json::array nodes;
  for (const NodeStatus& node : status.nodes) {
    nodes.push_back(boost::json::object{{"id", fmt::format("{:016x}", node.id)},
                                        {"address", as_unicode(node.address)},
                                        {"zone", as_unicode(node.zone)},
                                        {"state", name_of(node.state)},
                                        {"detail", as_unicode(node.detail)},
                                        {"slots", node.slots},
                                        {"primaries", node.primaries},
                                        {"wanted_slots", node.wanted_slots},
                                        {"memory_used", node.memory_used},
                                        {"memory_limit", node.memory_limit},
                                        {"disk_used", node.disk_used},
                                        {"version", node.version},
                                        {"weight", node.weight}});
  }
  boost::json::array losses;
  for (const std::string& name : status.filters_with_losses) {
    set_bytes(losses.emplace_back(boost::json::object()).as_object(), "name", name);
  }
  boost::json::value rebalance;
  if (const auto& it = status.rebalance) {
    rebalance = {{"bytes", it->bytes},
                 {"bytes_left", it->bytes_left},
                 {"slots_left", it->slots_left},
                 {"blocker", as_unicode(it->blocker)}};
  }
  return {{"health", name_of(status.health)},
          {"reason", as_unicode(status.reason)},
          {"epoch", status.epoch},
          {"replicas", status.replicas},
          {"nodes", std::move(nodes)},
          {"rebalance", std::move(rebalance)},
          {"filters_with_losses", std::move(losses)}};
}

}  // namespace bloomgrid
