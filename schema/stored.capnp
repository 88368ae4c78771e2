@0xae9580cb4dfa99fb;
# The records in a node's data folder.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bloomgrid::stored");
