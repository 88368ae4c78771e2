#include "tests/simulation/client.h"

#include "common/base/gather.h"

namespace bloomgrid::sim {

using router::Operation;

// The trace shows a key's low 16 bits, which count.
Keys Client::fresh_keys(int count) {
  Keys keys;
  while (std::ssize(keys) < count) keys.push_back((grid_.timeline.random() << 16) + ++keys_made_);
  return keys;
}

void Client::add(Party router, const std::string& name, const Keys& keys, Done done) {
  const Oracle::Call call = grid_.oracle.begin_add(name, keys);
  submit(router, Operation::kAdd, call, [=, this](const Answers& answers) {
    trace(router, "add", call, answers);
    acknowledge(call, answers);
    done(answers);
  });
}

void Client::look_up(Party router, const std::string& name, const Keys& keys, Done done) {
  const Oracle::Call call = grid_.oracle.begin_lookup(name, keys);
  submit(router, Operation::kLookup, call, [=, this](const Answers& answers) {
    trace(router, "lookup", call, answers);
    grid_.oracle.end_lookup(call, answers);
    done(answers);
  });
}

void Client::add_at_node(Party node, const std::string& name, Known filter, const Keys& keys,
                         Done done) {
  const Oracle::Call call = grid_.oracle.begin_add(name, keys);
  const auto replied = [=, this](const Result<cluster::Verdicts>& reply) {
    Answers answers{std::vector(call.keys.size(), Answer::kFailed)};
    for (std::size_t i = 0; reply.ok() && i < reply->keys.size(); ++i) {
      if (reply->keys[i] == cluster::Verdict::kNew) answers.keys[i] = Answer::kNew;
      if (reply->keys[i] == cluster::Verdict::kSeen) answers.keys[i] = Answer::kSeen;
    }
    trace(node, "add", call, answers);
    acknowledge(call, answers);
    done(answers);
  };
  grid_.service(node).call({grid_.id(node)}, cluster::Add{{{filter.id, keys, {}, filter.version}}},
                           replied);
}

void Client::create(Party router, const std::string& name, std::uint64_t request,
                    const FilterSpec& spec, Callback<Ok> done) {
  router::Router& via = grid_.router(router);
  via.names.create(name, FilterId{request}, spec, via.scheduler.now() + timeout,
                   or_fail<cluster::BindingPtr>(done, [done](const auto&) { done(Ok{}); }));
}

void Client::clear(Party router, const std::string& name, Callback<Ok> done) {
  retire(router, name, &router::Names::clear, std::move(done));
}

void Client::drop(Party router, const std::string& name, Callback<Ok> done) {
  retire(router, name, &router::Names::drop, std::move(done));
}

void Client::rename(Party router, const std::string& from, const std::string& to,
                    Callback<Ok> done) {
  router::Router& via = grid_.router(router);
  const Instant deadline = via.scheduler.now() + timeout;
  const auto found = [=, &via](const cluster::BindingPtr& binding) {
    via.names.rename({from, binding->id, to}, deadline, done);
  };
  via.names.find_fresh(from, deadline, or_fail<cluster::BindingPtr>(done, found));
}

void Client::copy(Party router, const std::string& from, const std::string& to,
                  const Callback<Ok>& done) {
  const FilterId request{grid_.timeline.random()};
  grid_.oracle.begin_copy(from, request);
  grid_.router(router).unions.merge(request, {from}, {to, true}, timeout, done);
}

void Client::submit(Party router, Operation operation, const Oracle::Call& call, Done done) {
  router::Router& via = grid_.router(router);
  via.keys.submit(
      {operation, call.name, {.seed = grid_.map().seed}, call.keys, via.scheduler.now() + timeout},
      std::move(done));
}

void Client::retire(Party router, const std::string& name, decltype(&router::Names::clear) how,
                    Callback<Ok> done) {
  router::Router& via = grid_.router(router);
  const Instant deadline = via.scheduler.now() + timeout;
  const auto found = [=, &via](const cluster::BindingPtr& binding) {
    (via.names.*how)(name, binding->id, deadline, done);
  };
  via.names.find_fresh(name, deadline, or_fail<cluster::BindingPtr>(done, found));
}

void Client::acknowledge(const Oracle::Call& call, const Answers& answers) {
  const Keys& all = grid_.oracle.acknowledged(call.name);
  const auto before = std::ssize(all);
  grid_.oracle.end_add(call, answers.keys);
  grid_.probe(call.name, {all.begin() + before, all.end()});
}

void Client::trace(Party party, std::string_view verb, const Oracle::Call& call,
                   const Answers& answers) const {
  static constexpr std::array kNames = {"failed", "absent", "maybe", "new", "seen", "stored"};
  if (!grid_.timeline.tracing()) return;
  std::string text;
  for (std::size_t i = 0; i < call.keys.size(); ++i) {
    text +=
        fmt::format(" {:04x}={}", call.keys[i] & 0xffff, kNames[static_cast<int>(answers.keys[i])]);
  }
  grid_.timeline.note("    {} {} {}:{} {}", name_of(party), verb, call.name, text,
                      answers.error ? answers.error->what() : "");
}

}  // namespace bloomgrid::sim
