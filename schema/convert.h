#pragma once

#include <bloomgrid/error.h>
#include <bloomgrid/hashing.h>

#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/filter/extent.h"
#include "common/filter/window.h"
#include "schema/types.capnp.h"

// Between our types and those of types.capnp. read() checks nothing that the type cannot say.
namespace bloomgrid::wire {

void write(FilterSpec::Builder out, const bloomgrid::FilterSpec& spec);
bloomgrid::FilterSpec read(FilterSpec::Reader in);

void write(Hashing::Builder out, const bloomgrid::Hashing& hashing);
bloomgrid::Hashing read(Hashing::Reader in);

void write(LayerShape::Builder out, const bloomgrid::LayerShape& shape);
bloomgrid::LayerShape read(LayerShape::Reader in);

void write(FilterPlan::Builder out, const bloomgrid::FilterPlan& plan);
bloomgrid::FilterPlan read(FilterPlan::Reader in);

void write(Generation::Builder out, const bloomgrid::Generation& generation);
bloomgrid::Generation read(Generation::Reader in);

void write(Extent::Builder out, const bloomgrid::Extent& extent);
bloomgrid::Extent read(Extent::Reader in);

void write(Error::Builder out, const bloomgrid::Error& error);
bloomgrid::Error read(Error::Reader in);

// A view of a string or a vector as a packed array.
template <typename Items>
capnp::Data::Reader pack(const Items& items) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  return {reinterpret_cast<const kj::byte*>(items.data()), items.size() * sizeof(*items.data())};
}

// Throws kInvalid if `data` is not a whole number of items.
template <typename Item>
std::vector<Item> unpack(capnp::Data::Reader data) {
  if (data.size() % sizeof(Item) != 0) {
    throw bloomgrid::Error(ErrorCode::kInvalid, "a packed array ends in the middle of an item");
  }
  std::vector<Item> items(data.size() / sizeof(Item));
  if (!items.empty()) std::memcpy(static_cast<void*>(items.data()), data.begin(), data.size());
  return items;
}

// The length to give a list of these items.
template <typename Items>
unsigned count(const Items& items) {
  return static_cast<unsigned>(items.size());
}

// Fills a list of structs with `write_item(builder, item)`.
template <typename List, typename Items, typename WriteItem>
void write_each(List out, const Items& items, WriteItem write_item) {
  unsigned index = 0;
  for (const auto& item : items) write_item(out[index++], item);
}

template <typename List, typename ReadItem>
auto read_each(List in, ReadItem read_item) {
  std::vector<decltype(read_item(in[0]))> items;
  for (const auto item : in) items.push_back(read_item(item));
  return items;
}

inline std::string to_string(capnp::Data::Reader data) {
  return {data.asChars().begin(), data.size()};
}

}  // namespace bloomgrid::wire
