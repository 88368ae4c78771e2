#include "tools/server/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace bloomgrid::tools {
namespace fs = std::filesystem;

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::uint64_t usable_memory(const fs::path& root) {
  std::uint64_t least = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  // Each line is "ID:CONTROLLERS:PATH", with no controllers in version 2.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    fs::path group = root / "sys/fs/cgroup" / controllers;
    for (const fs::path& part : fs::path(path)) {
      group /= part.relative_path();
      std::ifstream file(group / (controllers.empty() ? "memory.max" : "memory.limit_in_bytes"));
      if (std::uint64_t limit = 0; file >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

std::uint64_t memory_for_bits(std::uint64_t usable, unsigned nodes) {
  const std::uint64_t buffers = (std::uint64_t{384} + std::uint64_t{128} * nodes) << 20;
  return std::max(usable - std::min(usable, buffers), usable / 8) / 5 * 4;
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace bloomgrid::tools
