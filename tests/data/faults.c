/* Preloaded into provup, this makes its FAULT_AT-th step of writing go wrong.
   A step is creating a file, writing to one, or renaming one.
   FAULT is kill, interrupt, full (that write and all later ones fail) or readonly (no file can be created). */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int steps;

/* The programs that provup starts run as they are. */
__attribute__((constructor)) static void stay_in_this_process(void) { unsetenv("LD_PRELOAD"); }

static int fails(const char *fault, int error) {
  int step = __sync_add_and_fetch(&steps, 1), at = atoi(getenv("FAULT_AT"));
  const char *wanted = getenv("FAULT");
  if (step == at) REAL(write)(2, "FAULT\n", 6);
  if (step == at && !strcmp(wanted, "kill")) kill(getpid(), SIGKILL);
  if (step == at && !strcmp(wanted, "interrupt")) {
    kill(getpid(), SIGINT);
    usleep(20000);
  }
  if (step < at || strcmp(wanted, fault)) return 0;
  errno = error;
  return 1;
}

int open64(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
  va_end(rest);
  return flags & O_CREAT && fails("readonly", EACCES) ? -1 : REAL(open64)(path, flags, mode);
}

ssize_t write(int fd, const void *bytes, size_t count) {
  struct stat file;
  return !fstat(fd, &file) && S_ISREG(file.st_mode) && fails("full", ENOSPC) ? -1 : REAL(write)(fd, bytes, count);
}

int rename(const char *from, const char *to) {
  return fails("readonly", EACCES) ? -1 : REAL(rename)(from, to);
}
