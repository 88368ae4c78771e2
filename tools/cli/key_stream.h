#pragma once

#include <bloomgrid/answer.h>

#include <chrono>
#include <functional>
#include <future>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/input/key_reader.h"

namespace bloomgrid::tools {

using Keys = std::span<const std::string_view>;

// Sends keys to a filter with several batches in flight, and hands back the answers in order.
struct KeyStream {
  std::function<std::future<Answers>(Keys)> send;
  // Gets every batch that was sent, even after a failure.
  std::function<void(Keys, std::span<const Answer>)> receive;
  bool show_progress = false;
};

struct StreamOutcome {
  std::chrono::duration<double> elapsed{};
  // The first thing that went wrong: a key that failed, bad input, SIGINT or SIGTERM.
  std::optional<Error> error;
};

StreamOutcome stream_keys(const KeyStream& stream, KeyReader& reader);
StreamOutcome stream_keys(const KeyStream& stream, const std::vector<std::string>& keys);

}  // namespace bloomgrid::tools
