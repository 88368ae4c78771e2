#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "common/base/scheduler.h"
#include "common/net/stream.h"

namespace bloomgrid::net {

// A server that keeps an object for each connection.
class ConnectionSet final : public Server {
 public:
  // Has the connection destroyed, once its own code is off the stack.
  using Close = std::function<void()>;
  using Make = std::function<std::shared_ptr<void>(std::shared_ptr<Stream>, const Close&)>;
  using Refusal = std::string (*)(const Error&);

  ConnectionSet(Scheduler& scheduler, Make make, Refusal refusal = nullptr)
      : scheduler_(scheduler), make_(std::move(make)), refusal_(refusal) {}

  void accept(std::shared_ptr<Stream> stream) override {
    const std::uint64_t id = ++made_;
    const Close close = [this, id] { scheduler_.post([this, id] { connections_.erase(id); }); };
    connections_[id] = make_(std::move(stream), close);
  }

  [[nodiscard]] std::string refusal(const Error& why) const override {
    return refusal_ != nullptr ? refusal_(why) : std::string();
  }

 private:
  Scheduler& scheduler_;
  Make make_;
  Refusal refusal_;
  std::uint64_t made_ = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<void>> connections_;
};

}  // namespace bloomgrid::net
