#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "cluster/control/store.h"
#include "common/net/address.h"
#include "common/net/loop.h"

namespace bloomgrid::cluster {

// From "http://HOST:PORT,...", where "http://" may be left out. Throws kInvalid.
std::vector<net::Address> parse_etcd_endpoints(std::string_view list);

// A handle, for one loop, on the keys under "/bloomgrid/" in the etcd cluster that has these
// members. It connects on first use. Destroy it on its loop; no callback runs after that.
std::unique_ptr<Store> connect_to_etcd(net::Loop& loop, const std::vector<net::Address>& endpoints);

}  // namespace bloomgrid::cluster
