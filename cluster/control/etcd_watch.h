#pragma once

#include "cluster/control/etcd_gateway.h"

namespace bloomgrid::cluster::etcd {

// Follows every key of the store, for as long as it lives. Its watcher hears "any may have
// changed" when it starts, and after each break that it could not bridge.
//
// An idle stream looks the same as a dead one, so etcd's revision is read every few seconds, and a
// stream that has fallen behind it is replaced by one that takes up where it left off.
class Watch {
 public:
  // Destroy it with the gateway, whose callbacks refer to it.
  Watch(net::Loop& loop, Gateway& gateway, Store::Watcher watcher);
  ~Watch();

 private:
  void check();
  void check_after(Duration delay);
  void open();
  void take(std::string_view piece);
  void handle(const json::value& message);
  void lose_track();

  net::Loop& loop_;
  Gateway& gateway_;
  const Store::Watcher watcher_;
  std::optional<net::HttpClient> stream_;
  std::string unfinished_line_;
  Revision seen_ = 0;      // the watcher has been told of all up to here; 0 after a break
  Revision expected_ = 0;  // etcd's at the last check, which the stream should reach by the next
  Scheduler::TimerId timer_;
  bool checking_ = false;
};

}  // namespace bloomgrid::cluster::etcd
