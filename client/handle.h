#pragma once

#include "client/key_channel.h"

namespace bloomgrid::client {

// A name's entry in the catalog, as an open found it.
struct Opened {
  std::uint64_t id = 0;
  std::uint64_t revision = 0;
};

// What the copies of a Filter share.
struct Handle {
  Handle(std::shared_ptr<Session> through, std::string_view name, FilterOptions options)
      : session(std::move(through)),
        keys(std::make_shared<KeyChannel>(*session, name, std::move(options))) {}

  // These wait for the router, and throw what it refuses.
  void create(const FilterSpec& spec, const HashSpec& hash) const;
  // Unless `fresh`, the router may answer from its cache.
  Opened open(bool fresh) const;

  const std::shared_ptr<Session> session;
  const std::shared_ptr<KeyChannel> keys;
};

}  // namespace bloomgrid::client
