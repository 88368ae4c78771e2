#include <bloomgrid/client.h>

#include <deque>

#include "tools/bench/door.h"
#include "tools/bench/sdk_keys.h"

namespace bloomgrid::bench {
namespace {

class SdkDoor final : public Door {
 public:
  SdkDoor(const ClientOptions& client, const Traffic& traffic) : keys_(traffic.key_bytes) {
    for (std::uint32_t i = 0; i < traffic.connections; ++i) {
      clients_.emplace_back(client);
    }
  }

  void create(const std::string& name, const FilterSpec& spec) override {
    name_ = name;
    filters_.push_back(clients_.front().create(name, spec));
  }

  void drop() override { filters_.front().drop(); }

  void send(std::size_t connection, std::span<const Request> requests) override {
    // Not in create(), which must not fail once the filter exists.
    while (filters_.size() < clients_.size()) {
      filters_.push_back(clients_[filters_.size()].open(name_));
    }
    const Filter& filter = filters_[connection];
    for (const Request& request : requests) {
      const std::span keys = keys_.render(request);
      in_flight_.push_back({connection, request.operation == Operation::kAdd
                                            ? filter.add_batch(keys)
                                            : filter.contains_batch(keys)});
    }
  }

  // Futures can only be awaited one by one, so a call that overtakes an older one is timed as if
  // it had not.
  Arrival receive() override {
    Call call = std::move(in_flight_.front());
    in_flight_.pop_front();
    write_flags(call.answers.get(), answers_);
    return {call.connection, answers_};
  }

 private:
  struct Call {
    std::size_t connection;
    std::future<Answers> answers;
  };

  SdkKeys keys_;
  std::string name_;
  std::vector<Client> clients_;  // by connection
  std::vector<Filter> filters_;  // likewise
  std::deque<Call> in_flight_;   // oldest first
  std::vector<std::uint8_t> answers_;
};

}  // namespace

std::unique_ptr<Door> open_sdk_door(const ClientOptions& client, const Traffic& traffic) {
  return std::make_unique<SdkDoor>(client, traffic);
}

}  // namespace bloomgrid::bench
