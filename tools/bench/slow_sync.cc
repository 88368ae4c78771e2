// For LD_PRELOAD: makes each sync take 5 ms longer, as on a slow disk.
#include <sys/syscall.h>
#include <unistd.h>

namespace {

int sync_slowly(long call, int file) {
  constexpr useconds_t kDelayMicros = 5000;
  usleep(kDelayMicros);
  return static_cast<int>(syscall(call, file));
}

}  // namespace

extern "C" int fsync(int fd) { return sync_slowly(SYS_fsync, fd); }
extern "C" int fdatasync(int fildes) { return sync_slowly(SYS_fdatasync, fildes); }
