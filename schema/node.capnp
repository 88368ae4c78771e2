@0xfd2507d93451e561;
# The protocol that routers and nodes speak to a node. docs/guarantees.md says why it is safe.
#
# A node judges every request by its own slot map. Epochs travel both ways so that whoever is
# behind finds out. A "slot set" is 128 bytes, slot 0 in the lowest bit of the first.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bloomgrid::wire");

using Cluster = import "cluster.capnp";
using Types = import "types.capnp";

interface Node {
  call @0 (to :UInt64, request :Request) -> (reply :Reply);
  # A node whose id is not `to` refuses: a wiped node keeps its address, but not its data.
}

struct Request {
  union {
    getMap @0 :Void;  # Reply: map.

    lookup @1 :List(KeyRun);
    # Reply: verdicts. Answered for slots in which the node is a proven member and holds every
    # other holder's pledge.

    add @2 :List(KeyRun);
    # Reply: verdicts. The primary decides each key in order, and replies once it and every other
    # holder of the key's slot have synced it.

    replicate :group {
      # Reply: replicated, once synced. From a primary to the other holders.
      epoch @3 :UInt64;  # Of the map under which the keys were decided.
      runs @4 :List(KeyRun);
    }

    heartbeat :group {
      # Reply: pledge. From each node to every other, four times a second.
      from @5 :UInt64;
      epoch @6 :UInt64;
    }

    poll :group {
      # Reply: report, after adopting the map if there is one and it is newer.
      map @7 :Cluster.SlotMap;
      weighSlots @18 :Bool;
    }

    quiesce @8 :Data;
    # Reply: done, once the adds under way in this slot set have finished. The node takes no more
    # until its next map, or for a second.

    order :group {
      # Reply: done, once synced. Carries out a pending binding on the node's partitions. Refused
      # as stale unless the node's map has this very epoch, so that no holder is left out.
      epoch @9 :UInt64;
      binding @10 :Data;  # As it is stored. Kept with the filter, for when the store is lost.
      keepRetiring @11 :Bool;
    }

    measure :group {
      # Reply: stats, one for each filter, over its partitions in the slot set.
      filters @12 :Data;  # Packed UInt64.
      slots @13 :Data;
      readBits @14 :Bool;
    }

    survey @15 :CopyScope;  # Reply: surveyed. What the node holds in those slots.

    comparePages :group {
      # Reply: pages, one for each probe.
      scope @16 :CopyScope;
      probes @17 :List(PageProbe);
    }

    verify :group {
      # Reply: verified. The node compares its pages in these slots with every other member's.
      slots @19 :Data;
      repair @20 :Bool;  # And takes the bits that it lacks.
      saveLater @22 :Bool;  # With its next checkpoint, and not before it replies.
    }

    takeInventory @21 :Void;  # Reply: inventory. Answered even by a node that has no role.
  }
}

struct Reply {
  union {
    error @0 :Types.Error;
    done @1 :Void;
    map @2 :Cluster.SlotMap;

    verdicts :group {
      epoch @3 :UInt64;
      extent @19 :Types.Extent;  # If one was asked for, and the verdict is 2.
      keys @4 :Data;
      # A byte for each key of all runs:
      #   0 unknown filter    1 absent    2 maybe    3 new    4 seen
      #   6 not now: no role, or the node must wait; nothing was applied
      #   7 in doubt: applied, but not acknowledged
      #   8 full    9 no memory for the next layer    10 too few replicas in sync
      #   11 the nodes' clocks differ by more than the filter's window allows
    }

    replicated :group {
      superseded @5 :Data;  # Slots whose primary has changed since the request's epoch.
      noMemory @6 :Data;    # Slots in which a layer could not be opened.
    }

    pledge :group {
      # For the pledge time, counted from when the asker asked, no add to `slots` will be
      # acknowledged without the asker.
      epoch @7 :UInt64;
      slots @8 :Data;
      newerMap @9 :Cluster.SlotMap;  # If the asker is behind.
      windowTimeMillis @20 :Int64;   # By which the giver ages filters with a window.
    }

    report @10 :Report;
    stats @11 :List(FilterStats);
    surveyed @12 :List(SurveyedFilter);
    pages @13 :List(PageCopy);

    verified :group {
      pages @14 :UInt64;
      lacking @15 :UInt64;  # Pages in which another member has bits that did not arrive here.
    }

    inventory :group {
      map @16 :Cluster.SlotMap;  # The last that it stored, if any.
      proven @17 :Data;
      filters @18 :List(SurveyedFilter);
    }
  }
}

struct KeyRun {
  filter @0 :UInt64;
  digests @1 :Data;  # Packed UInt64.
  marks @2 :Data;    # When replicated, a byte for each key: the layer that holds it.
  version @3 :UInt64;  # Of the caller's binding. To an older one, the filter is unknown.

  extent @4 :Types.Extent;
  # If set, the run is the call's only one, and has one digest, which stands for this extent's
  # partition. A lookup reads the extent with that id; an add ORs this one in.

  generation @5 :UInt64;  # When replicated, of a filter with a window: the one that took the keys.
}

struct Report {
  epoch @0 :UInt64;
  progress @1 :Cluster.Progress;
  proven @2 :Data;      # Slots in which it has every acknowledged key.
  waiting @3 :Data;     # Slots in which a former member may still hold its pledge.
  distrusted @4 :Data;  # Slots that it has not merged since it was found to be an old copy.
  peers @5 :List(Contact);
  diskTrouble @6 :Text;
  copyTrouble @7 :Text;
  memoryUsed @8 :UInt64;
  memoryLimit @9 :UInt64;
  diskUsed @10 :UInt64;
  version @11 :Text;
  leaving @12 :Bool;       # It is about to stop.
  bytesCopied @13 :UInt64;  # Of the slots that it is joining.
  slotBytes @14 :Data;      # If asked for: packed UInt64, the size of each slot here.
  wallTimeMillis @15 :Int64;
  strayAdds @16 :UInt64;    # In this run: it has their bits, and other holders may not.

  struct Contact {
    node @0 :UInt64;
    heard @1 :Bool;  # The last heartbeat was answered.
    silenceNanos @2 :Int64;
  }
}

struct FilterStats {
  partitions @0 :UInt32;
  layers @1 :UInt32;
  bits @2 :UInt64;
  grownCapacity @3 :UInt64;
  inserted @4 :UInt64;
  bitsSet @5 :UInt64;
  estimatedCount @6 :Float64;
  errorRateSum @7 :Float64;
}

struct CopyScope {
  # Refused as stale unless the node's map shows these slots as they were at `epoch`.

  to @0 :UInt64;
  epoch @1 :UInt64;
  slots @2 :Data;
}

struct SurveyedFilter {
  id @0 :UInt64;
  plan @1 :Types.FilterPlan;
  partitions @2 :Data;  # Packed pairs of UInt32: a partition, and its number of layers.
  label @3 :Data;
  generation @4 :Types.Generation;
}

struct PageProbe {
  filter @0 :UInt64;
  partition @1 :UInt32;
  layer @2 :UInt32;
  index @3 :UInt64;
  hash @4 :UInt64;  # XXH3 of the asker's copy, with seed 0.
}

struct PageCopy {
  dropped @0 :Bool;  # The filter has been dropped since the survey.
  layerCount @1 :UInt64;
  bytes @2 :Data;  # Empty if the hashes agree.
}
