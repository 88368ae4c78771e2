#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "cluster/control/store.h"
#include "common/net/address.h"
#include "common/net/loop.h"
#include "common/net/tls.h"

namespace bloomgrid::cluster {

struct EtcdUrls {
  std::vector<net::Address> members;
  bool https = false;
};

// From "https://HOST:PORT,..." or "http://HOST:PORT,...", where "http://" may be left out. Throws
// kInvalid.
EtcdUrls parse_etcd_urls(std::string_view list);

// A handle, for one loop, on the keys under "/bloomgrid/" in the etcd cluster that has these
// members. It connects on first use. Destroy it on its loop; no callback runs after that.
std::unique_ptr<Store> connect_to_etcd(net::Loop& loop, const std::vector<net::Address>& endpoints,
                                       const net::Tls& tls = nullptr);

}  // namespace bloomgrid::cluster
