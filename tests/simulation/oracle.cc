#include "tests/simulation/oracle.h"

#include "cluster/control/catalog.h"
#include "node/service/reads.h"

namespace bloomgrid::sim {

void Oracle::rebind(const cluster::Binding& binding) {
  Name& name = names_[binding.name];
  name.retiring = binding.pending && (!binding.opens() || !binding.retiring.empty());
  for (const auto& [other, from] : names_) {
    if (other != binding.name && from.id == binding.id) name.arriving = from.keys;
  }
  if (std::exchange(name.id, binding.id) != binding.id) {
    ++name.lifetime;
    name.keys.clear();
    name.places.clear();
    name.won.clear();
  }
  if (binding.id == FilterId{}) name.arriving.clear();
  for (const auto& [request, copy] : copies_) {
    const Name& source = names_[copy.name];
    if (!binding.staged() || !made_for(request, binding) || copy.lifetime != source.lifetime)
      continue;
    name.keys.assign(source.keys.begin(),
                     source.keys.begin() + static_cast<std::ptrdiff_t>(copy.acknowledged));
  }
  if (binding.pending || binding.id == FilterId{} || binding.loading) return;
  for (const Digest key : std::exchange(name.arriving, {})) {
    if (name.places.emplace(key, name.keys.size()).second) name.keys.push_back(key);
  }
  name.ids.push_back({binding.id, binding.version});
  if (name.ids.size() > 4) name.ids.erase(name.ids.begin());
}

void Oracle::begin_copy(const std::string& source, FilterId request) {
  copies_[request] = begin_lookup(source, {});
}

Oracle::Call Oracle::begin_add(const std::string& name, Keys keys) {
  for (const Digest key : keys) ++adds_[key];
  return begin_lookup(name, std::move(keys));
}

void Oracle::end_add(const Call& call, std::span<const Answer> answers) {
  Name& name = names_[call.name];
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const Digest key = call.keys[i];
    timeline_.witness(key + static_cast<int>(answers[i]));
    if (answers[i] == Answer::kSeen && adds_[key] == 1) {
      broken(3, call.name, key, "was seen by the only call that ever added it");
    }
    if (answers[i] == Answer::kFailed || call.lifetime != name.lifetime) continue;
    if (name.id == FilterId{}) broken(1, call.name, key, "was acknowledged after the drop");
    if (answers[i] == Answer::kNew && !name.won.insert(key).second) {
      broken(3, call.name, key, "was new twice");
    }
    if (name.places.emplace(key, name.keys.size()).second) name.keys.push_back(key);
  }
}

Oracle::Call Oracle::begin_lookup(const std::string& name, Keys keys) {
  const Name& known = names_[name];
  return {name, std::move(keys), known.retiring ? std::nullopt : std::optional(known.lifetime),
          known.keys.size()};
}

void Oracle::end_lookup(const Call& call, const Answers& answers) {
  const Name& name = names_[call.name];
  const bool not_found = answers.error && answers.error->code() == ErrorCode::kNotFound;
  for (std::size_t i = 0; i < answers.keys.size(); ++i) {
    timeline_.witness(call.keys[i] + static_cast<int>(answers.keys[i]));
    const auto place = name.places.find(call.keys[i]);
    const bool owed = call.lifetime == name.lifetime && place != name.places.end() &&
                      place->second < call.acknowledged;
    if (owed && (not_found || answers.keys[i] == Answer::kAbsent)) {
      broken(1, call.name, call.keys[i], "is absent through a router");
    }
  }
}

void Oracle::probe(Party party, node::Core& core, const Scheduler& clock, const std::string& name,
                   const Keys& keys) {
  for (const auto [id, version] : names_[name].ids) {
    if (keys.empty() || !core.holdings.find(id)) continue;
    const cluster::Verdicts reply = node::look_up(core, clock, {{{id, keys, {}, version}}});
    const auto absent = std::ranges::find(reply.keys, cluster::Verdict::kAbsent);
    if (absent == reply.keys.end()) continue;
    broken(1, name, keys[absent - reply.keys.begin()],
           fmt::format("is absent on {} from filter {:x}", name_of(party), raw(id)));
  }
}

void Oracle::probe_all(Party party, node::Core& core, const Scheduler& clock) {
  for (const auto& [name, known] : names_) probe(party, core, clock, name, known.keys);
}

void Oracle::broken(int promise, const std::string& name, Digest key, std::string_view what) {
  timeline_.report_violation(
      fmt::format("promise {}: key {:04x} of {} {}", promise, key & 0xffff, name, what));
}

}  // namespace bloomgrid::sim
