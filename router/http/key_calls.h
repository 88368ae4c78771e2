#pragma once

#include "router/http/call.h"
#include "router/http/whole_body.h"

// Adds and lookups, in their three forms.
namespace bloomgrid::router::http {

void answer_key(const Call& call, Operation operation, const Respond& respond);
void answer_batch(const Call& call, Operation operation, std::string json, const Respond& respond);
net::HttpOutcome stream_lines(Call call, Operation operation, const net::HttpRequest& request);

}  // namespace bloomgrid::router::http
