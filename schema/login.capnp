@0xb614eb3f797cb7f0;
# The bootstrap capability of every RPC port, a router's or a node's.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bloomgrid::wire");

using Types = import "types.capnp";

interface Login {
  login @0 (token :Data) -> (error :Types.Error, service :Capability);
  # `service` is a Router that allows what the token's role does, or a Node. Pipeline calls on it,
  # and logging in costs no round trip. If the token is refused, `error` is `unauthenticated`,
  # `service` is null, and none of those calls runs. A port that has no tokens takes any, or none.
}
