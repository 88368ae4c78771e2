#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "common/net/connection_set.h"

namespace bloomgrid::net {

// A request's head.
struct HttpRequest {
  // Why the bytes are no request that can be served.
  struct Fault {
    unsigned status;
    std::string cause;
  };

  [[nodiscard]] std::optional<std::string_view> header(std::string_view lower_case_name) const {
    const auto found = headers.find(lower_case_name);
    if (found == headers.end()) return std::nullopt;
    return found->second;
  }

  std::string method;
  std::string target;
  // By lower-case name. The values of a repeated header are joined with commas.
  std::map<std::string, std::string, std::less<>> headers;
  std::optional<std::uint64_t> body_bytes;  // if declared
  std::optional<Fault> fault;
};

// A response, or a part of one. Of the parts after the first, only `body` and `ending` count.
struct HttpResponse {
  enum class Ending {
    kWhole,
    kMore,    // another part follows
    kBroken,  // the connection is closed so that the client can tell that something is missing
  };

  unsigned status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  std::string headers;  // further lines, each with its CRLF
  Ending ending = Ending::kWhole;
};

// Works on one request whose response needs its body, or takes time. The server lets go of it
// after the response's last part, or when the connection is lost.
class HttpExchange {
 public:
  virtual ~HttpExchange() = default;

  // While this is false, the connection is not read.
  [[nodiscard]] virtual bool wants_body() const = 0;
  virtual void take_body(std::string_view bytes) = 0;
  // Only once the whole body has come, be it empty.
  virtual void end_body() = 0;
  // Asked for whenever all earlier output has been written. It may come before the body's end.
  virtual std::optional<HttpResponse> take_output() = 0;
  [[nodiscard]] virtual std::size_t held_bytes() const = 0;

  // Set by the server. Call it, holding a reference to the exchange, to have those asked again.
  std::function<void()> wake;
};

using HttpOutcome = std::variant<HttpResponse, std::shared_ptr<HttpExchange>>;
// Is given each request before its body is read. One with a fault must get a response at once; it
// comes a second time if the fault lies in its body.
using HttpHandler = std::function<HttpOutcome(const HttpRequest&)>;

// Speaks HTTP/1.1, with keep-alive, HEAD, chunks and Expect. Browsers are told not to cache, sniff,
// embed or frame any response.
std::unique_ptr<Server> serve_http(Scheduler& scheduler, HttpHandler handler,
                                   ConnectionSet::Refusal refusal = nullptr);

// A whole response as the last on its connection: for `refusal` to return.
std::string closing_bytes(const HttpResponse& response);

}  // namespace bloomgrid::net
