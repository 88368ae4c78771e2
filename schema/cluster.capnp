@0xe59c2a8577bb27ab;
# The records that describe a cluster. They are kept in etcd, or in the embedded store:
#
#   map             SlotMap
#   nodes/ID        Registration
#   filters/NAME    Binding
#   pending/NAME    empty; there while the binding is pending
#   controller      the election, under a lease
#
# A stored record is one byte, the format version (1), then a packed Cap'n Proto message.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bloomgrid::wire");

using Types = import "types.capnp";

struct Registration {
  id @0 :UInt64;
  address @1 :Text;
  zone @2 :Text;
  weight @3 :UInt32;
  cluster @4 :UInt64;  # That its data belongs to; 0 if none yet.
}

struct Progress {
  # How far a node's log had come in one run of its process.

  run @0 :UInt64;
  logPosition @1 :UInt64;
}

struct SlotMap {
  # Who holds what. Partition i of a filter lives in slot (filter id + i) mod the number of slots.

  cluster @0 :UInt64;
  seed @1 :UInt64;
  epoch @2 :UInt64;  # One more than that of the map it replaced.
  replicas @3 :UInt32;
  replaceAfterSeconds @4 :UInt64;
  nodes @5 :List(Node);
  slots @6 :List(Slot);
  rebalance @7 :Rebalance;  # From an operator's order until every slot is where it is wanted.
  hasLostData @8 :Bool;     # At some time, so the catalog may show losses.
  removed @9 :Data;         # Packed UInt64: nodes that an operator has removed for good.

  struct Rebalance {
    replicas @0 :UInt32;  # Once it is over.
    bytes @1 :UInt64;     # To copy, when it was planned.
    bytesPerSecond @2 :UInt64;
  }

  struct Node {
    registration @0 :Registration;
    progress @1 :Progress;
  }

  struct Slot {
    # Nodes are named by their index in `nodes`.

    members @0 :List(UInt16);  # The in-sync set, primary first.
    joiner @1 :Int32 = -1;
    wanted @2 :List(UInt16);   # Where the slot should end up, preferred primary first.
    epoch @3 :UInt64;          # Of the last change to members or joiner.
    term @4 :UInt64;           # Of the last change of primary.
    lost @5 :Bool;             # Its member has yet to fill its partitions with ones.
  }
}

struct Binding {
  # The filter that a name stands for.

  name @0 :Data;
  id @1 :UInt64;  # 0 while it is being dropped.
  plan @2 :Types.FilterPlan;
  hashing @3 :Types.Hashing;
  pending @4 :Bool;  # The nodes may not yet have dropped `retiring`, and opened or renamed `id`.
  retiring @5 :Data;  # Packed pairs of UInt64: a filter, and its number of partitions.
  lostPartitions @6 :UInt32;
  version @7 :UInt64;  # How often the filter has been renamed.
  renamed @8 :Bool;    # Its filter is moving to the name `renamedTo`.
  renamedTo @9 :Data;
  expiresAtMillis @10 :Int64;  # Since 1970. 0 for never.
  loading @11 :Loading;        # Only until all its bits are in.

  struct Loading {
    staged @0 :Bool;  # The name is a hidden one, which it will leave.
    source @1 :UInt64;
    next @2 :UInt64;  # The first extent that it may lack.
  }
}

struct Roles {
  # What a node keeps of the cluster in its own data folder.

  map @0 :SlotMap;
  distrusted @1 :Data;  # Slot set: it was found to be an old copy, and has not merged these since.
  windowLagMillis @2 :Int64;  # How far the time by which it ages windows is behind its time of day.
}
