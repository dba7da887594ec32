// What Debian's static archives ask of glibc, and an older one lacks.

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#if !__GLIBC_PREREQ(2, 36)
void arc4random_buf(void* buffer, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = getrandom((char*)buffer + done, size - done, 0);
    if (count < 0 && errno != EINTR) abort();
    if (count > 0) done += count;
  }
}
#endif
