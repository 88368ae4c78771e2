#include "router/http/whole_body.h"

#include "common/base/units.h"
#include "router/http/replies.h"

namespace bloomgrid::router::http {
namespace {

net::HttpResponse too_large(std::size_t most_bytes) {
  if (most_bytes == 0) return refusal(400, "this request takes no body");
  return refusal(413, "this request's body may have at most " + format_bytes(most_bytes));
}

class WholeBody final : public net::HttpExchange, public std::enable_shared_from_this<WholeBody> {
 public:
  WholeBody(std::size_t most_bytes, Work work) : most_bytes_(most_bytes), work_(std::move(work)) {}

  [[nodiscard]] bool wants_body() const override { return !response_; }

  void take_body(std::string_view bytes) override {
    size_ += bytes.size();
    if (size_ > most_bytes_) {
      response_ = too_large(most_bytes_);
    } else {
      body_ += bytes;
    }
  }

  void end_body() override {
    if (response_) return;
    try {
      work_(std::move(body_), [weak = weak_from_this()](Result<net::HttpResponse> response) {
        const auto self = weak.lock();
        if (!self) return;
        self->response_ = response.ok() ? std::move(*response) : error_reply(response.error());
        self->wake();
      });
    } catch (const Error& error) {
      response_ = error_reply(error);
    }
  }

  std::optional<net::HttpResponse> take_output() override { return std::exchange(response_, {}); }
  [[nodiscard]] std::size_t held_bytes() const override { return size_; }

 private:
  const std::size_t most_bytes_;
  const Work work_;
  std::string body_;
  std::size_t size_ = 0;
  std::optional<net::HttpResponse> response_;
};

}  // namespace

net::HttpOutcome with_whole_body(const net::HttpRequest& request, std::size_t most_bytes,
                                 Work work) {
  if (request.body_bytes > most_bytes) return too_large(most_bytes);
  return std::make_shared<WholeBody>(most_bytes, std::move(work));
}

}  // namespace bloomgrid::router::http
