// Preloaded to make the files under FAULTY_DISK fail in the way that the file FAULTY_DISK_STATE
// names: "full", "read-only" or "unsynced". Anything else, and all other files, work as usual.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// The state is a link's target, so that it changes at once and takes no descriptor to read.
static int is_path_on_disk(const char* path, const char* fault) {
  const char* disk = getenv("FAULTY_DISK");
  char state[16] = {0};
  return strncmp(path, disk, strlen(disk)) == 0 &&
         readlink(getenv("FAULTY_DISK_STATE"), state, sizeof state - 1) > 0 &&
         strcmp(state, fault) == 0;
}

static int is_on_disk(int fd, const char* fault) {
  char link[32];
  char path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return readlink(link, path, sizeof path - 1) > 0 && is_path_on_disk(path, fault);
}

static int fail(int error) {
  errno = error;
  return -1;
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) ? va_arg(rest, int) : 0;
  va_end(rest);
  if ((flags & O_ACCMODE) != O_RDONLY && is_path_on_disk(path, "read-only")) return fail(EROFS);
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int open64(const char* path, int flags, ...) __attribute__((alias("open")));

ssize_t pwrite64(int fd, const void* bytes, size_t size, off64_t offset) {
  if (is_on_disk(fd, "read-only")) return fail(EROFS);
  struct stat file;
  if (is_on_disk(fd, "full") && fstat(fd, &file) == 0 && offset + (off64_t)size > file.st_size) {
    return fail(ENOSPC);
  }
  return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int fdatasync(int fd) {
  return is_on_disk(fd, "unsynced") ? fail(EIO) : (int)syscall(SYS_fdatasync, fd);
}

int fsync(int fd) { return is_on_disk(fd, "unsynced") ? fail(EIO) : (int)syscall(SYS_fsync, fd); }
