@0xc9e1c192f01f7abe;
# Types shared by the protocols and the stored formats.
#
# Fields are only ever added. A "packed" array is a Data field that holds fixed-size little-endian
# items end to end, so that a batch of keys costs one copy and no per-key decoding.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bloomgrid::wire");

enum Layout {
  balanced @0;
  fast @1;
  classic @2;
}

struct FilterSpec {
  # What a user asks for.

  capacity @0 :UInt64;
  errorRate @1 :Float64;
  layout @2 :Layout;
  expansion @3 :UInt32;   # Size of each new layer over the last. 0 never grows.
  partitions @4 :UInt32;  # 0 lets the planner choose.
  bits @5 :UInt64;        # With `hashes`, in place of a capacity and a rate: a fixed classic filter.
  hashes @6 :UInt32;
  windowMillis @7 :UInt64;  # If not 0, keys are forgotten after this long.
}

struct Hashing {
  # How a key becomes its 64-bit digest. Integers are little-endian.

  function @0 :Function;
  seed @1 :UInt64;
  name @2 :Data;  # Of a custom function.

  enum Function {
    xxh3 @0;     # XXH3_64bits_withSeed.
    murmur3 @1;  # The first half of MurmurHash3_x64_128. The seed has 32 bits.
    siphash @2;  # SipHash-2-4. Its key is the seed, then eight zero bytes.
    custom @3;   # xxh3 of the eight bytes that the client's own function gives.
  }
}

struct LayerShape {
  lines @0 :UInt64;  # Of 64 bytes, in one partition.
  keyLimit @1 :UInt64;
  linesPerKey @2 :UInt16;
  bitsPerLine @3 :UInt16;
}

struct FilterPlan {
  # A filter's geometry. Later layers follow from it.

  spec @0 :FilterSpec;  # With the partitions that were chosen.
  firstLayer @1 :LayerShape;
}

struct Generation {
  # Which generation of which filter with a window some bits are. Zeros for any other bits.

  of @0 :UInt64;
  number @1 :UInt64;
}

struct Extent {
  # Up to 512 KiB of one layer of one partition. docs/export-format.md explains the ids.

  id @0 :UInt64;
  next @1 :UInt64;
  layerCount @2 :UInt64;
  bytes @3 :Data;  # Empty if no bit is set.
  generation @4 :UInt64;
  nextGeneration @5 :UInt64;
}

struct Error {
  # Expected failures travel as values. A Cap'n Proto exception means that the call may or may not
  # have run, and counts as `unavailable`.

  code @0 :Code;
  message @1 :Text;  # One line, for people.

  enum Code {
    invalid @0;      # Malformed, or past a limit.
    notFound @1;     # No filter has that name.
    exists @2;       # A filter has that name already.
    full @3;         # The filter is at capacity and may not grow.
    stale @4;        # The caller's view is out of date: refresh it and call again.
    unavailable @5;  # Nobody who can answer was reached in time. An add may have been applied.
    overloaded @6;   # A queue is full, and nothing was applied: call again after a pause.
    noMemory @7;
    storage @8;      # The disk refused a read or a write.
    damaged @9;      # Stored data failed a check.
    unreachable @10; # No connection could be made, so nothing was sent.
    unauthenticated @11;  # No token, or an unknown one.
    forbidden @12;        # The token's role does not allow the call.
  }
}
