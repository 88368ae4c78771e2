#pragma once

#include <bloomgrid/key_list.h>

#include <deque>

#include "router/resp/commands.h"

namespace bloomgrid::router::resp {

// MULTI and EXEC: commands are kept, and then run in order. Other connections' commands may come
// between them.
class Transaction {
 public:
  // Whether `spec` is for handle() rather than to be run.
  [[nodiscard]] bool takes(const CommandSpec& spec) const {
    return spec.kind >= CommandSpec::Kind::kMulti ||
           (open_ && spec.kind != CommandSpec::Kind::kClosing);
  }
  void handle(const CommandSpec& spec, Command command, Reply reply);
  // A command has been refused, so an open transaction will not run.
  void note_refusal() { refused_ = true; }

  // After EXEC, the commands to run before any that follow it; then an empty one. Each lives until
  // the next call.
  Command next();
  [[nodiscard]] std::size_t held_bytes() const { return bytes_; }

 private:
  void keep(Command command, Reply& reply);

  bool open_ = false;
  bool refused_ = false;
  std::size_t bytes_ = 0;
  std::deque<KeyList> queued_;
  KeyList current_;
  std::vector<std::string_view> words_;  // of current_
};

}  // namespace bloomgrid::router::resp
