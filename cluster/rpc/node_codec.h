#pragma once

#include "cluster/model/node_protocol.h"
#include "schema/node.capnp.h"

// Between node_protocol.h and schema/node.capnp. read() throws kInvalid for a malformed message.
namespace bloomgrid::wire {

void write(Request::Builder out, const cluster::NodeRequest& request);
cluster::NodeRequest read(Request::Reader in);

void write(Reply::Builder out, const Result<cluster::NodeReply>& reply);
// Throws the error, if that is what the reply holds.
cluster::NodeReply read(Reply::Reader in);

// Room for the request, so that a batch of keys lands in one segment of the right size.
capnp::MessageSize size_hint(const cluster::NodeRequest& request);

}  // namespace bloomgrid::wire
