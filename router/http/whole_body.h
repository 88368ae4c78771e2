#pragma once

#include "common/net/http_server.h"

namespace bloomgrid::router::http {

// An Error is sent in the usual shape.
using Respond = Callback<net::HttpResponse>;
// It may throw an Error in place of calling `respond`.
using Work = std::function<void(std::string body, Respond respond)>;

// Starts `work` once the body has come. One of more than `most_bytes` is refused.
net::HttpOutcome with_whole_body(const net::HttpRequest& request, std::size_t most_bytes,
                                 Work work);

}  // namespace bloomgrid::router::http
