#include "cluster/control/etcd_watch.h"

#include <boost/json/serialize.hpp>

namespace bloomgrid::cluster::etcd {
namespace {

constexpr auto kCheckInterval = std::chrono::seconds(2);
constexpr auto kRetryPause = std::chrono::milliseconds(200);

}  // namespace

Watch::Watch(net::Loop& loop, Gateway& gateway, Store::Watcher watcher)
    : loop_(loop), gateway_(gateway), watcher_(std::move(watcher)) {
  check();
}

Watch::~Watch() { loop_.cancel(timer_); }

// The read also moves the gateway on to an endpoint that works.
void Watch::check() {
  checking_ = true;
  const auto compare = [this](const Result<Revision>& now) {
    checking_ = false;
    if (!now.ok()) return check_after(kRetryPause);
    if (*now < expected_) seen_ = 0;  // etcd was restored from a backup
    if (!stream_ || seen_ < expected_) open();
    expected_ = *now;
    check_after(kCheckInterval);
  };
  gateway_.call<Revision>(Gateway::kRange, {{"key", encode_key("")}}, header_revision, compare);
}

void Watch::check_after(Duration delay) {
  loop_.cancel(timer_);
  timer_ = loop_.after(delay, [this] { check(); });
}

void Watch::open() {
  json::object range = key_range("");
  // Not from the one after: etcd silently skips a delete at exactly its compaction point. 0 is now.
  range["start_revision"] = std::to_string(seen_);
  unfinished_line_.clear();
  stream_.emplace(loop_, gateway_.endpoint().address(), gateway_.endpoint().tls());
  stream_->post({.target = "/v3/watch",
                 .body = json::serialize(json::object{{"create_request", std::move(range)}}),
                 .on_body = [this](std::string_view piece) { take(piece); }},
                [this](const auto&) { lose_track(); });
}

void Watch::take(std::string_view piece) try {
  for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;) {
    handle(field(parse(std::exchange(unfinished_line_, {}).append(piece, 0, end)), "result"));
    piece.remove_prefix(end + 1);
  }
  unfinished_line_ += piece;
} catch (const Error&) {
  lose_track();
}

void Watch::handle(const json::value& message) {
  // A watch from below the compaction point is cancelled, with its connection left open.
  if (message.is_null() || flag(message, "canceled")) {
    throw Error(ErrorCode::kUnavailable, "etcd has ended the watch");
  }
  if (seen_ == 0) {
    seen_ = header_revision(message);
    watcher_(std::nullopt);
  }
  // The events of one revision come in one message.
  const Revision known = seen_;
  for (const json::value& event : items(message, "events")) {
    const Entry changed = read_entry(field(event, "kv"));
    if (changed.revision <= known) continue;
    seen_ = changed.revision;
    watcher_(changed.key);
  }
}

// The etcd that answers next may have another history, so nothing is taken up again.
void Watch::lose_track() {
  stream_.reset();
  seen_ = 0;
  if (!checking_) check_after(kRetryPause);
}

}  // namespace bloomgrid::cluster::etcd
