#include <bloomgrid/client.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <fstream>
#include <map>
#include <set>

#include "common/base/numbers.h"
#include "common/base/token_file.h"
#include "common/base/units.h"
#include "common/net/address.h"

namespace bloomgrid {
namespace {

using Fields = std::map<std::string, std::function<void(const YAML::Node&)>>;

[[noreturn]] void refuse(const YAML::Node& at, const std::string& cause) {
  throw YAML::Exception(at.Mark(), cause);
}

std::string text_of(const YAML::Node& value) {
  if (!value.IsScalar()) throw Error(ErrorCode::kInvalid, "it needs one value");
  return value.Scalar();
}

void read_block(const YAML::Node& block, const Fields& fields) {
  if (!block.IsMap()) refuse(block, "expected lines of the form \"key: value\"");
  std::set<std::string> seen;
  for (const auto& entry : block) {
    const std::string key = entry.first.Scalar();
    const auto field = fields.find(key);
    if (field == fields.end()) {
      std::vector<std::string> known;
      for (const auto& [name, read] : fields) known.push_back(name);
      refuse(entry.first, fmt::format("unknown key {}; the keys here are {}", quote(key),
                                      fmt::join(known, ", ")));
    }
    if (!seen.insert(key).second) refuse(entry.first, key + " is given twice");
    try {
      field->second(entry.second);
    } catch (const Error& error) {
      refuse(entry.first, key + ": " + error.what());
    }
  }
}

std::vector<std::string> read_servers(const YAML::Node& value) {
  std::vector<std::string> servers;
  const auto add = [&](const YAML::Node& it) {
    servers.push_back(net::Address::parse(text_of(it)).text());
  };
  value.IsSequence() ? void(std::for_each(value.begin(), value.end(), add)) : add(value);
  return servers;
}

// Other clients' files count a bare number in milliseconds, and our command line in seconds.
std::chrono::milliseconds read_timeout(const std::string& text) {
  if (text.empty() || std::isalpha(static_cast<unsigned char>(text.back())) == 0) {
    throw Error(ErrorCode::kInvalid, "give a unit, as in 500ms or 5s");
  }
  return parse_duration(text);
}

// Paths are relative to `folder`.
Config read_config(const YAML::Node& root, const std::filesystem::path& folder) {
  Config config;
  bool named = false;
  const Fields filter = {
      {"name", [&](auto& it) { config.name = text_of(it), named = true; }},
      {"expectedInsertions",
       [&](auto& it) {
         config.expected_insertions = parse_bounded<std::uint64_t, 1>(text_of(it));
       }},
      {"falseProbability", [&](auto& it) { config.false_probability = parse_rate(text_of(it)); }},
      {"failOpen", [&](const YAML::Node& it) { config.filter.fail_open = it.as<bool>(); }}};
  ClientOptions& client = config.client;
  const auto set_token = [&](std::string token) {
    if (!client.token.empty())
      throw Error(ErrorCode::kInvalid, "give token or tokenFile, not both");
    client.token = std::move(token);
  };
  read_block(
      root,
      {{"bloom-filter", [&](auto& it) { read_block(it, filter); }},
       {"servers", [&](auto& it) { client.servers = read_servers(it); }},
       {"token", [&](auto& it) { set_token(text_of(it)); }},
       {"tokenFile", [&](auto& it) { set_token(read_tokens(folder / text_of(it)).front()); }},
       {"tls", [&](const YAML::Node& it) { client.tls = it.as<bool>(); }},
       {"tlsCa", [&](auto& it) { client.tls_ca = folder / text_of(it); }},
       {"allowPlaintext", [&](const YAML::Node& it) { client.allow_plaintext = it.as<bool>(); }},
       {"timeout", [&](auto& it) { client.timeout = read_timeout(text_of(it)); }}});
  if (!named) refuse(root, "a bloom-filter block with a name is needed");
  return config;
}

}  // namespace

Config Config::load(const std::filesystem::path& file) {
  std::ifstream input(file);
  if (input.peek(); !input.is_open() || input.bad()) {
    throw Error(ErrorCode::kInvalid, fmt::format("cannot read {}: {}", quote(file.native()),
                                                 std::generic_category().message(errno)));
  }
  try {
    return read_config(YAML::Load(input), file.parent_path());
  } catch (const YAML::Exception& failure) {
    throw Error(ErrorCode::kInvalid, fmt::format("{}, line {}: {}", quote(file.native()),
                                                 std::max(failure.mark.line, 0) + 1, failure.msg));
  }
}

}  // namespace bloomgrid
