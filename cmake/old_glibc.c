// What Debian's headers and static archives ask of glibc, and an older one lacks.

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

#if !__GLIBC_PREREQ(2, 32)
char __libc_single_threaded = 0;  // Always safe: libstdc++ then counts references atomically.
#endif

#if !__GLIBC_PREREQ(2, 36)
void arc4random_buf(void* buffer, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = getrandom((char*)buffer + done, size - done, 0);
    if (count < 0 && errno != EINTR) abort();
    if (count > 0) done += count;
  }
}

uint32_t arc4random(void) {
  uint32_t number;
  arc4random_buf(&number, sizeof number);
  return number;
}
#endif
