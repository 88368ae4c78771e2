#pragma once

#include <bloomgrid/cluster_status.h>
#include <bloomgrid/filter_info.h>
#include <bloomgrid/overlap.h>

#include <array>
#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <string>
#include <string_view>

// Filters and clusters as JSON: the same from the command line and over HTTP.
namespace bloomgrid {

// By their enumerators' numbers.
inline constexpr std::array<std::string_view, 3> kLayoutNames = {"balanced", "fast", "classic"};
inline constexpr std::array<std::string_view, 4> kHashNames = {"xxh3", "murmur3", "siphash",
                                                               "custom"};

// "unknown" for a value that only a newer server knows.
std::string name_of(Health health);
std::string name_of(NodeState state);

// One line, with its line end.
std::string json_line(const boost::json::value& value);

// With U+FFFD for bytes that are not UTF-8, since JSON holds only Unicode.
std::string as_unicode(std::string_view bytes);
// Sets `field` to a key or a name, which may be any bytes. If they are not UTF-8, FIELD_hex is
// added with the exact value.
void set_bytes(boost::json::object& object, std::string_view field, std::string_view bytes);

boost::json::object spec_json(const FilterSpec& spec);
boost::json::object info_json(const FilterInfo& info);
// An array, on one line. Only one filter is held as a document at a time.
std::string list_json_line(const std::vector<FilterInfo>& filters);
boost::json::object overlap_json(const Overlap& keys);
boost::json::object status_json(const ClusterStatus& status);

}  // namespace bloomgrid
