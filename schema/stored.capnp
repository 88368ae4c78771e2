@0xae9580cb4dfa99fb;
# The records in a node's data folder.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bloomgrid::stored");

using Types = import "types.capnp";

struct LogRecord {
  # One change. An `addKeys` message is followed directly by its packed digests (8 bytes each) and
  # then its marks (1 byte each), which keeps them from being copied into the message.

  filter @0 :UInt64;

  union {
    openPartitions :group {
      plan @1 :Types.FilterPlan;
      partitions @2 :Data;  # Packed UInt32.
      label @7 :Data;       # The filter's Binding, as cluster.capnp stores it.
      version @8 :UInt64;   # That Binding's.
      generation @10 :Types.Generation;
    }
    closePartitions @3 :Data;  # Packed UInt32.
    dropFilter @4 :Void;
    addKeys @5 :UInt64;  # How many.
    setRoles @6 :Data;
    mergeExtent @9 :Types.Extent;
  }
}

struct Checkpoint {
  node @0 :UInt64;
  number @1 :UInt64;       # Counts from 1.
  position @2 :UInt64;     # The log is needed only after this record.
  roles @3 :Data;
  filters @4 :UInt64;      # How many Filter records belong to it.
  segments @5 :List(Segment);
  lastSegment @6 :UInt32;  # The highest id ever given.

  struct Segment {
    # One table file of bit pages.

    id @0 :UInt32;
    bytes @1 :UInt64;  # Of its pages, superseded ones included.
  }
}

struct Filter {
  id @0 :UInt64;
  plan @1 :Types.FilterPlan;
  lastPosition @2 :UInt64;  # Pages and counts include the filter's records up to this one.
  layers @3 :List(Layer);   # By partition, then by index.
  label @4 :Data;
  version @5 :UInt64;
  generation @6 :Types.Generation;

  struct Layer {
    partition @0 :UInt32;
    index @1 :UInt32;
    count @2 :UInt64;
    bytes @3 :UInt64;
    pages @4 :Data;  # Packed UInt32: each page's segment, or 0 if the page has no bit set.
  }
}
