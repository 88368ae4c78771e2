#include "tools/cli/json.h"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <span>

#include "tools/cli/spec_flags.h"

namespace bloomgrid::tools {

std::string json_line(const boost::json::value& value) {
  return boost::json::serialize(value) + "\n";
}

void set_bytes(boost::json::object& object, std::string_view field, std::string_view bytes) {
  const std::string text =
      boost::nowide::utf::convert_string<char>(bytes.data(), bytes.data() + bytes.size());
  object[field] = text;
  if (text != bytes) {
    object[fmt::format("{}_hex", field)] =
        fmt::format("{:02x}", fmt::join(std::as_bytes(std::span(bytes)), ""));
  }
}

boost::json::object spec_json(const FilterSpec& spec) {
  return {{"capacity", spec.capacity},
          {"error_rate", spec.error_rate},
          {"layout", layout_name(spec.layout)},
          {"expansion", spec.expansion},
          {"partitions", spec.partitions}};
}

}  // namespace bloomgrid::tools
