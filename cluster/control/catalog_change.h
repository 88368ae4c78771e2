#pragma once

#include "cluster/control/catalog.h"

namespace bloomgrid::cluster {

// One call's loop: read the binding, finish it if it is pending, drop it if it has expired, and let
// the call say what it wants next. Every write is guarded by the revision read, so any number may
// run at once.
class Catalog::Change : public std::enable_shared_from_this<Change> {
 public:
  // What has been learnt of the cluster before anything is written.
  struct View {
    MapPtr map;
    // The time of day lies between these, unless most clocks are wrong.
    WallTime earliest;
    WallTime latest;
  };

  struct Intent {
    // Whether the call has anything left to do, given the settled binding.
    std::function<bool(const BindingPtr&)> applies;
    // If so, the binding to write. One that is not pending ends the call.
    std::function<Binding(const BindingPtr&, const View&)> next;
    // Committed with it. If that is refused, the call fails with kStale.
    Transaction along;
  };

  Change(Catalog& catalog, std::string name, Intent intent)
      : catalog_(catalog), name_(std::move(name)), intent_(std::move(intent)) {}

  // Yields the binding that it leaves.
  void run(Instant deadline, Callback<BindingPtr> done);

 private:
  template <typename T, typename Next>
  Callback<T> then(Next next);
  void read();
  void advance(const BindingPtr& binding);
  void read_map(Epoch least = {});
  void ask_witnesses(const MapPtr& map);
  void order(const BindingPtr& binding, bool keep_retiring);
  void settle(const BindingPtr& binding);
  void refused(const BindingPtr& binding, const Error& error);
  void write(const BindingPtr& old, const std::optional<Binding>& next, bool intended = false);
  void retry(const Error& error);
  void finish(Result<BindingPtr> result);

  Catalog& catalog_;
  const std::string name_;
  const Intent intent_;
  Instant deadline_;
  Callback<BindingPtr> done_;
  Scheduler::TimerId timer_;
  View view_;  // has a map once the store has proved to be up to date, and until an attempt fails
  unsigned failures_ = 0;
  FilterId own_id_{};
  std::optional<Error> refusal_;  // to report once its filter has been undone
  Error late_{ErrorCode::kUnavailable, "timed out waiting for the catalog"};
};

}  // namespace bloomgrid::cluster
