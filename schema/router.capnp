@0xdf1364b78f558fcc;
# The protocol that clients speak to a router: two-party Cap'n Proto RPC over TCP, with Router as
# the capability that the Login of login.capnp hands out.
#
# A name is any bytes, at most 1,024. Every call but ping has a timeout, within which the router
# rides out failovers by itself. Where a result has `error` set, its other fields mean nothing
# unless their comment says otherwise.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bloomgrid::wire");

using Types = import "types.capnp";

interface Router {
  ping @0 ();

  create @1 (timeoutMillis :UInt32, name :Data, id :UInt64, spec :Types.FilterSpec,
             hash :HashSpec) -> (error :Types.Error, filter :FilterRef);
  # The client picks `id` at random, not 0, so that a resent create knows its own work: it fails
  # with `exists` only if the name is bound to a filter that another create made.

  open @2 (timeoutMillis :UInt32, name :Data, fresh :Bool)
      -> (error :Types.Error, filter :FilterRef);
  # Unless `fresh`, the answer may come from the router's cache, which suffices for add and check.

  add @3 Keys -> KeyAnswers;
  # Adds sent on one connection are decided in that order, unless a failover intervenes.

  check @4 Keys -> KeyAnswers;
  # Never says absent of a key whose add was answered before this call was made.

  info @5 (timeoutMillis :UInt32, name :Data, withEstimates :Bool)
      -> (error :Types.Error, info :FilterInfo);
  # Estimates take a pass over the bits.

  list @6 (timeoutMillis :UInt32) -> (error :Types.Error, filters :List(FilterInfo));

  clear @7 Target -> Outcome;
  drop @8 Target -> Outcome;

  rename @16 (timeoutMillis :UInt32, name :Data, id :UInt64, to :Data, replace :Bool,
              revision :UInt64) -> Outcome;
  expire @17 (timeoutMillis :UInt32, name :Data, id :UInt64, afterMillis :Int64, revision :UInt64)
      -> Outcome;
  # These fail unless the name is bound to `id`, as a fresh open found it. A negative time is never.
  # Give that open's `revision` if you may resend the call, so that a first attempt which lingers in
  # a hung router cannot undo later changes. It then fails with `stale`: open again, and repeat.

  merge @18 (timeoutMillis :UInt32, request :UInt64, sources :List(Data), to :Destination) -> Outcome;
  overlap @19 (timeoutMillis :UInt32, first :Data, second :Data)
      -> (error :Types.Error, first :Float64, second :Float64, shared :Float64);
  # These take as long as the filters' size needs. `request` is random, as the `id` of a create is.

  catalog @20 (timeoutMillis :UInt32) -> (error :Types.Error, filters :List(Entry));
  readExtent @21 (timeoutMillis :UInt32, name :Data, id :UInt64, extent :Types.Extent)
      -> (error :Types.Error, extent :Types.Extent);
  # Give the id of the first extent, then each one's `next`. Together they hold every add that was
  # answered before the first call. Fails once the name is not bound to `id`.

  stage @22 (timeoutMillis :UInt32, request :UInt64, plan :Types.FilterPlan, hashing :Types.Hashing,
             to :Destination) -> (error :Types.Error, name :Data, id :UInt64);
  writeExtent @23 (timeoutMillis :UInt32, name :Data, extent :Types.Extent) -> Outcome;
  publish @24 (timeoutMillis :UInt32, name :Data, id :UInt64, to :Destination) -> Outcome;
  discard @25 (timeoutMillis :UInt32, name :Data) -> Outcome;
  # A staged filter has a hidden name, takes extents, and answers nothing until it is published. It
  # is dropped after 25 to 30 s with no writeExtent; one without an extent keeps it too.

  initCluster @9 (timeoutMillis :UInt32, replicas :UInt32, replaceAfterSeconds :UInt64) -> Outcome;
  clusterStatus @10 (timeoutMillis :UInt32) -> (error :Types.Error, status :ClusterStatus);

  rebalance @11 (timeoutMillis :UInt32, spec :RebalanceSpec)
      -> (error :Types.Error, plan :RebalancePlan);
  # Returns once the order is stored. clusterStatus shows the moves until they are over.

  cancelRebalance @12 (timeoutMillis :UInt32) -> Outcome;
  removeNode @13 (timeoutMillis :UInt32, node :Data) -> Outcome;  # By id or address.

  verify @14 (timeoutMillis :UInt32, firstSlot :UInt32, slots :UInt32, repair :Bool)
      -> (error :Types.Error, replicas :List(ReplicaCheck));
  # Of the 1,024 slots, ask about a few at a time: a node may keep a copy of them meanwhile.

  recover @15 (timeoutMillis :UInt32, acceptDataLoss :Bool, dryRun :Bool)
      -> (error :Types.Error, recovery :Recovery);
}

struct Outcome {
  error @0 :Types.Error;
}

struct FilterRef {
  id @0 :UInt64;
  hashing @1 :Types.Hashing;
  plan @2 :Types.FilterPlan;
  revision @3 :UInt64;  # Rises with each change to the name's entry.
}

struct Entry {
  name @0 :Data;
  id @1 :UInt64;
  loading @2 :Bool;
  expiresInMillis @3 :Int64 = -1;  # Negative for never.
}

struct Destination {
  name @0 :Data;
  replace @1 :Bool;  # A filter that has the name; else the call fails with `exists`.
  expiresInMillis @2 :Int64 = -1;
  replaceOnly @3 :UInt64 = 0xffffffffffffffff;
  # The id that a fresh open found, or 0 if none, for the same reason as a rename's `revision`.
}

struct HashSpec {
  hashing @0 :Types.Hashing;
  ownSeed @1 :Bool;  # Else the cluster's is used.
}

struct Target {
  # A filter as a fresh open found it. If the name has been bound anew since, the call succeeds
  # and does nothing, so a delayed or resent one cannot destroy later keys.

  timeoutMillis @0 :UInt32;
  name @1 :Data;
  id @2 :UInt64;
}

struct Keys {
  timeoutMillis @0 :UInt32;
  name @1 :Data;
  hashing @2 :Types.Hashing;
  # By which the digests were made. If the filter has another, the keys fail as `stale`: open it
  # and hash again.

  digests @3 :Data;  # Packed UInt64, at most 1,000,000.
}

struct KeyAnswers {
  answers @0 :Data;
  # A byte for each key. Keys succeed and fail one by one, so these hold even beside an error.
  #   0 failed    1 absent    2 maybe    3 new    4 seen
  #   5 stored, but the add was resent, so it is unsure whether the key was new
  # A client that itself resends an add must take 4 as 5. Empty if every key failed.

  error @1 :Types.Error;  # Why the first key to fail did so.
}

struct FilterInfo {
  name @0 :Data;
  spec @1 :Types.FilterSpec;
  hashes @2 :UInt32;
  layers @3 :UInt32;
  bits @4 :UInt64;
  currentCapacity @5 :UInt64;
  inserted @6 :UInt64;
  estimates @7 :Estimates;  # Not in a list.
  lostPartitions @8 :UInt32;
  hashing @9 :Types.Hashing;
  expiresInMillis @10 :Int64 = -1;  # Negative for never.

  struct Estimates {
    fillRatio @0 :Float64;
    count @1 :Float64;
    errorRate @2 :Float64;
  }
}

struct ClusterStatus {
  health @0 :Health;
  reason @1 :Text;
  epoch @2 :UInt64;
  replicas @3 :UInt32;
  nodes @4 :List(Node);
  rebalance @5 :Progress;  # While one is under way.
  filtersWithLosses @6 :List(Data);

  struct Progress {
    bytes @0 :UInt64;
    bytesLeft @1 :UInt64;
    slotsLeft @2 :UInt32;
    blocker @3 :Text;
  }

  enum Health {
    healthy @0;
    degraded @1;
    unavailable @2;
  }

  struct Node {
    id @0 :UInt64;
    address @1 :Text;
    zone @2 :Text;
    state @3 :State;
    detail @4 :Text;
    slots @5 :UInt32;
    primaries @6 :UInt32;
    wantedSlots @7 :UInt32;
    memoryUsed @8 :UInt64;
    memoryLimit @9 :UInt64;
    diskUsed @10 :UInt64;
    version @11 :Text;
    weight @12 :UInt32;

    enum State {
      up @0;
      catchingUp @1;
      failing @2;
      down @3;
      spare @4;
    }
  }
}

struct RebalanceSpec {
  node @0 :Data;       # If given: the id or address of a node whose weight changes.
  weight @1 :UInt32;   # 0 drains it.
  replicas @2 :UInt32; # 0 keeps the count.
  bytesPerSecond @3 :UInt64;
  dryRun @4 :Bool;
}

struct RebalancePlan {
  nodes @0 :List(Node);
  replicas @1 :UInt32;
  copies @2 :UInt32;  # Of a slot, to a node that lacks it.
  bytes @3 :UInt64;

  struct Node {
    address @0 :Text;
    weight @1 :UInt32;
    slotsBefore @2 :UInt32;
    slotsAfter @3 :UInt32;
    bytesBefore @4 :UInt64;
    bytesAfter @5 :UInt64;
  }
}

struct ReplicaCheck {
  address @0 :Text;
  pages @1 :UInt64;    # Compared, once for each other replica.
  lacking @2 :UInt64;  # Of those, the ones in which the other has bits that this one does not.
}

struct Recovery {
  mapRebuilt @0 :Bool;
  filters @1 :UInt64;
  bindingsChanged @2 :UInt64;
  slotsLost @3 :UInt32;
  losses @4 :List(Loss);

  struct Loss {
    filter @0 :Data;
    lostPartitions @1 :UInt32;
    partitions @2 :UInt32;
  }
}
