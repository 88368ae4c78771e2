// For LD_PRELOAD: lets the campaign step a process's time of day, and hang or fail its syncs.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <ctime>

namespace {

enum class Syncs : std::int64_t { kWork, kHang, kFail };

// The file that BLOOMGRID_FAULT_SWITCHES names, which lab.py writes.
struct Switches {
  std::atomic<std::int64_t> clock_step_nanos;
  std::atomic<Syncs> syncs;
};

const Switches& switches() {
  static const void* const mapped = [] {
    const char* path = std::getenv("BLOOMGRID_FAULT_SWITCHES");
    const int file = path != nullptr ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const void* memory = mmap(nullptr, sizeof(Switches), PROT_READ, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) std::abort();
    close(file);
    return memory;
  }();
  return *static_cast<const Switches*>(mapped);
}

timespec shifted(timespec time, std::int64_t nanos) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  nanos += time.tv_sec * kSecond + time.tv_nsec;
  return {nanos / kSecond, nanos % kSecond};
}

// A sync always takes a moment, as a disk's does and a tmpfs's does not.
int faulty_sync(long call, int file) {
  constexpr useconds_t kDelayMicros = 1000;
  usleep(kDelayMicros);
  while (switches().syncs == Syncs::kHang) usleep(10 * kDelayMicros);
  if (switches().syncs == Syncs::kWork) return static_cast<int>(syscall(call, file));
  errno = EIO;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int fsync(int file) { return faulty_sync(SYS_fsync, file); }
int fdatasync(int file) { return faulty_sync(SYS_fdatasync, file); }

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real =
      reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  const int status = real(clock, time);
  if (clock == CLOCK_REALTIME) *time = shifted(*time, switches().clock_step_nanos);
  return status;
}

int gettimeofday(timeval* time, void* /*zone*/) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  *time = {now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

// The kernel, which does the waiting, has not seen the step.
int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                           const timespec* until) {
  const timespec real = shifted(*until, -switches().clock_step_nanos);
  return pthread_cond_clockwait(condition, mutex, CLOCK_REALTIME, &real);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
