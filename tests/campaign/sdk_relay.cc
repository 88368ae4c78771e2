// sdk_relay TIMEOUT_MILLIS ROUTER...: the campaign's way to the SDK, with handles that live long.
// For each line "add|check FILTER PREFIX COUNT" it prints each key's Answer as a digit, and after a
// space the error, if any. Keys are the prefix and a number of four digits.
#include <bloomgrid/client.h>
#include <fmt/core.h>

#include <iostream>
#include <map>

int main(int argc, char** argv) {
  const bloomgrid::Client client({.servers = {argv + 2, argv + argc},
                                  .timeout = std::chrono::milliseconds(std::stoi(argv[1])),
                                  .token = std::getenv("BLOOMGRID_TOKEN"),
                                  .allow_plaintext = true});
  constexpr std::size_t kMostHandles = 100;
  std::map<std::string, bloomgrid::Filter> handles;
  std::string verb;
  std::string name;
  std::string prefix;
  for (int count = 0; std::cin >> verb >> name >> prefix >> count;) {
    bloomgrid::KeyList keys;
    for (int i = 0; i < count; ++i) keys.push_back(fmt::format("{}{:04}", prefix, i));
    if (handles.size() > kMostHandles) handles.clear();
    const bloomgrid::Filter& filter = handles.emplace(name, client.filter(name)).first->second;
    const bloomgrid::Answers answers =
        (verb == "add" ? filter.add_batch(keys) : filter.contains_batch(keys)).get();
    std::string digits;
    for (const auto answer : answers.keys)
      digits += static_cast<char>('0' + static_cast<int>(answer));
    std::cout << digits << ' ' << (answers.error ? answers.error->what() : "") << std::endl;
  }
}
