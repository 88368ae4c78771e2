#pragma once

#include <bloomgrid/error.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <span>
#include <vector>

namespace bloomgrid::router::http {

// The fields of a small JSON body. Each call throws kInvalid for a value of the wrong kind.
class Fields {
 public:
  Fields(std::string_view body, std::initializer_list<std::string_view> known);

  [[nodiscard]] bool has(std::string_view field) const { return object_.contains(field); }

  // These leave `value` as it is if the field is absent.
  template <typename Number>
  void number(std::string_view field, Number& value) const {
    if (!has(field)) return;
    boost::system::error_code failure;
    value = object_.at(field).to_number<Number>(failure);
    if (!failure) return;
    refuse(std::integral<Number> ? fmt::format("{} must be a whole number from 0 to {}", field,
                                               std::numeric_limits<Number>::max())
                                 : fmt::format("{} must be a number", field));
  }

  template <typename Enum>
  void choice(std::string_view field, std::span<const std::string_view> names, Enum& value) const {
    if (!has(field)) return;
    const auto found = std::ranges::find(names, text(field));
    if (found == names.end()) {
      refuse(fmt::format("{} must be one of {}", field, fmt::join(names, ", ")));
    }
    value = static_cast<Enum>(found - names.begin());
  }

  [[nodiscard]] std::string text(std::string_view field) const;
  [[nodiscard]] bool is_set(std::string_view field) const;
  // Filters' names, from the field or from FIELD_hex.
  [[nodiscard]] std::string name(const std::string& field) const;
  [[nodiscard]] std::vector<std::string> names(const std::string& field) const;

 private:
  [[noreturn]] static void refuse(const std::string& cause) {
    throw Error(ErrorCode::kInvalid, cause);
  }
  // Whether it is FIELD_hex that is given.
  [[nodiscard]] bool in_hex(const std::string& field) const;

  boost::json::object object_;
};

}  // namespace bloomgrid::router::http
