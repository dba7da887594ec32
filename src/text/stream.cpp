#include "text/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cuvet {
namespace {

bool gets_a_writer(const Descriptor& fifo) {
  constexpr int patience_ms = 2000;
  pollfd input{fifo.get(), POLLIN};
  int ends[2];
  if (::poll(&input, 1, patience_ms) != 0 || ::pipe2(ends, O_CLOEXEC) != 0) return true;
  // A read would tell a silent writer from none, but could take a byte. `tee` only looks.
  const Descriptor unread(ends[0]);
  const Descriptor copy(ends[1]);
  return ::tee(fifo.get(), copy.get(), 1, SPLICE_F_NONBLOCK) != 0;
}

}  // namespace

Descriptor open_stream(const std::string& path) {
  Descriptor stream(path == "-"
                        ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (!stream || ::fstat(stream.get(), &status) != 0) throw Error("{}", errno_text());
  if (path == "-") return stream;
  if (S_ISFIFO(status.st_mode) && !gets_a_writer(stream))
    throw Error("it is a FIFO that nothing writes to");
  ::fcntl(stream.get(), F_SETFL, 0);
  return stream;
}

}  // namespace cuvet
