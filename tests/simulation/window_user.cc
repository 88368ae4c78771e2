#include "tests/simulation/window_user.h"

#include "node/service/reads.h"

namespace bloomgrid::sim {
namespace {

const std::string kWindowed = "w";

}  // namespace

WindowUser::WindowUser(Scenario& scenario, Duration window, FilterSpec spec)
    : scenario_(scenario), window_(window) {
  spec.window_millis = (window + 1ms - 1ns) / 1ms;
  scenario.require("the filter is made", scenario.create(kRouterA, kWindowed, 0, spec).ok());
  const std::vector<Known>& ids = scenario.grid.oracle.ids_of(kWindowed);
  if (!ids.empty()) id_ = ids.back().id;
}

Answers WindowUser::add(const Keys& keys) {
  return wait_for([&](const Client::Done& done) { begin_add(keys, done); });
}

Answers WindowUser::look_up(const Keys& keys) {
  return wait_for(
      [&](const Client::Done& done) { submit(router::Operation::kLookup, keys, done); });
}

void WindowUser::keep_busy() {
  if (stopped_) return;
  Timeline& timeline = scenario_.timeline;
  Keys keys = scenario_.client.fresh_keys(2);
  recent_.push_back(keys.front());
  keys.push_back(timeline.any_of(recent_));
  begin_add(keys, [this](const Answers&) { probe(); });
  timeline.after(timeline.between(0ms, 300ms), [this] { keep_busy(); });
}

void WindowUser::probe() {
  Grid& grid = scenario_.grid;
  Keys owed;
  std::erase_if(added_at_,
                [&](const auto& it) { return scenario_.timeline.now() - it.second > window_; });
  for (const auto& [key, when] : added_at_) owed.push_back(key);
  for (Party node = 0; node < grid.setup.nodes; ++node) {
    if (!grid.up(node)) continue;
    const auto verdicts = node::look_up(grid.core(node), grid.clock(node), {{{id_, owed}}}).keys;
    if (std::ranges::count(verdicts, cluster::Verdict::kAbsent) == 0) continue;
    scenario_.timeline.report_violation("promise 1: a key has expired early on " + name_of(node));
  }
}

void WindowUser::submit(router::Operation operation, const Keys& keys, const Client::Done& done) {
  Grid& grid = scenario_.grid;
  const Party party = grid.running(kRouterA) ? kRouterA : kRouterB;
  if (!grid.running(party)) return;
  router::Router& via = grid.router(party);
  via.keys.submit({operation,
                   kWindowed,
                   {.seed = grid.map().seed},
                   keys,
                   via.scheduler.now() + scenario_.client.timeout},
                  done);
}

void WindowUser::begin_add(const Keys& keys, const Client::Done& done) {
  submit(router::Operation::kAdd, keys,
         [=, this, began = scenario_.timeline.now()](const Answers& answers) {
           for (std::size_t i = 0; i < keys.size(); ++i) {
             if (answers.keys[i] == Answer::kFailed) continue;
             added_at_[keys[i]] = std::max(added_at_[keys[i]], began);
             if (answers.keys[i] != Answer::kNew) continue;
             const auto [won, first] = won_at_.try_emplace(keys[i], began);
             if (!first && scenario_.timeline.now() - std::min(won->second, began) < window_) {
               scenario_.timeline.report_violation("promise 3: a key was new twice in one window");
             }
             won->second = began;
           }
           done(answers);
         });
}

Answers WindowUser::wait_for(const std::function<void(Client::Done)>& start) {
  const auto outcome = std::make_shared<std::optional<Answers>>();
  start([outcome](const Answers& answers) { *outcome = answers; });
  scenario_.await("a call ends", [&] { return outcome->has_value(); });
  return outcome->value_or(Answers{});
}

}  // namespace bloomgrid::sim
