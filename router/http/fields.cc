#include "router/http/fields.h"

#include <bloomgrid/limits.h>

#include <boost/json/parse.hpp>

#include "common/base/units.h"
#include "router/http/batch.h"

namespace bloomgrid::router::http {

Fields::Fields(std::string_view body, std::initializer_list<std::string_view> known) {
  boost::system::error_code failure;
  boost::json::parse_options options;
  options.max_depth = limits::kNesting;
  const boost::json::value json = boost::json::parse(body, failure, {}, options);
  if (failure) refuse("the body is not JSON: " + failure.message());
  if (!json.is_object()) refuse("the body must be a JSON object");
  object_ = json.get_object();
  for (const auto& field : object_) {
    if (std::ranges::count(known, std::string_view(field.key())) > 0) continue;
    refuse(
        fmt::format("unknown field {}; there are {}", quote(field.key()), fmt::join(known, ", ")));
  }
}

std::string Fields::text(std::string_view field) const {
  if (!has(field) || !object_.at(field).is_string()) {
    refuse(fmt::format("{} must be a string", field));
  }
  return std::string(object_.at(field).get_string());
}

bool Fields::is_set(std::string_view field) const {
  if (!has(field)) return false;
  if (!object_.at(field).is_bool()) refuse(fmt::format("{} must be true or false", field));
  return object_.at(field).get_bool();
}

std::string Fields::name(const std::string& field) const {
  return in_hex(field) ? from_hex(text(field + "_hex")) : text(field);
}

std::vector<std::string> Fields::names(const std::string& field) const {
  const bool hex = in_hex(field);
  const boost::json::array* list = object_.at(hex ? field + "_hex" : field).if_array();
  if (list == nullptr || !std::ranges::all_of(*list, &boost::json::value::is_string)) {
    refuse(fmt::format("{} must be an array of strings", field));
  }
  std::vector<std::string> names;
  for (const boost::json::value& item : *list)
    names.push_back(hex ? from_hex(item.get_string()) : std::string(item.get_string()));
  return names;
}

bool Fields::in_hex(const std::string& field) const {
  if (has(field) == has(field + "_hex")) refuse(fmt::format("give one of {0} and {0}_hex", field));
  return !has(field);
}

}  // namespace bloomgrid::router::http
