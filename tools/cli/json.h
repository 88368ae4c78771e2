#pragma once

#include <bloomgrid/filter_spec.h>

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <string>
#include <string_view>

namespace bloomgrid::tools {

// One line, with its line end.
std::string json_line(const boost::json::value& value);

// Sets `field` to a key or a name, which may be any bytes. JSON holds only Unicode, so bytes that
// are not UTF-8 show as U+FFFD, and FIELD_hex is added with the exact value.
void set_bytes(boost::json::object& object, std::string_view field, std::string_view bytes);

boost::json::object spec_json(const FilterSpec& spec);

}  // namespace bloomgrid::tools
