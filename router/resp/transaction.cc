#include "router/resp/transaction.h"

#include <bloomgrid/limits.h>

#include "common/base/units.h"

namespace bloomgrid::router::resp {

void Transaction::handle(const CommandSpec& spec, Command command, Reply reply) {
  using Kind = CommandSpec::Kind;
  if (spec.kind < Kind::kMulti) return keep(command, reply);
  if (spec.kind == Kind::kMulti) {
    if (std::exchange(open_, true)) return void(reply.error("ERR MULTI calls can not be nested"));
    refused_ = false;
    bytes_ = 0;
    return void(reply.status("OK"));
  }
  const bool exec = spec.kind == Kind::kExec;
  if (!std::exchange(open_, false))
    return void(reply.error(exec ? "ERR EXEC without MULTI" : "ERR DISCARD without MULTI"));
  if (exec && !refused_) return void(reply.array(queued_.size()));
  queued_.clear();
  exec ? reply.error("EXECABORT Transaction discarded because of previous errors.")
       : reply.status("OK");
}

void Transaction::keep(Command command, Reply& reply) {
  bytes_ += sizeof(KeyList);
  for (const std::string_view word : command) bytes_ += word.size() + sizeof(std::size_t);
  if (bytes_ > limits::kRequestBytes) {
    bytes_ = limits::kRequestBytes;
    refused_ = true;
    return void(
        reply.error("ERR a transaction may have at most " + format_bytes(limits::kRequestBytes)));
  }
  queued_.emplace_back(command);
  reply.status("QUEUED");
}

Command Transaction::next() {
  if (open_ || bytes_ == 0) return {};
  if (queued_.empty()) {
    *this = {};
    return {};
  }
  current_ = std::move(queued_.front());
  queued_.pop_front();
  words_.clear();
  for (std::size_t i = 0; i < current_.size(); ++i) words_.push_back(current_[i]);
  return words_;
}

}  // namespace bloomgrid::router::resp
