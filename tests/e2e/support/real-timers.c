// Preloaded ahead of libfaketime, which takes every absolute timerfd deadline for wall time and
// shifts it. Asio fires a timer that is already due with such a deadline on the monotonic clock,
// so the timer would never fire.
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

int timerfd_settime(int fd, int flags, const struct itimerspec* value, struct itimerspec* old) {
  return (int)syscall(SYS_timerfd_settime, fd, flags, value, old);
}
