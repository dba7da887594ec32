#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"

namespace cuvet {

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

File File::open(const std::string& path) {
  // O_NONBLOCK: opening a FIFO would otherwise wait for a writer.
  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (!descriptor || ::fstat(descriptor.get(), &status) != 0) throw Error("{}", errno_text());
  if (S_ISDIR(status.st_mode)) throw Error("is a folder, not a file");
  if (!S_ISREG(status.st_mode)) throw Error("is not a regular file");
  return File(std::make_shared<Descriptor>(std::move(descriptor)), 0, status.st_size);
}

void File::require(uint64_t at, uint64_t size, std::string_view what) const {
  if (!fits(at, size, size_))
    throw Malformed(origin_ + at, "{} of {} bytes runs past the end of the data at {:#x}", what,
                    size, origin_ + size_);
}

File File::window(uint64_t at, uint64_t size, std::string_view what) const {
  require(at, size, what);
  File part = *this;
  part.start_ += at;
  part.size_ = size;
  part.origin_ += at;
  return part;
}

File File::member(uint64_t at, uint64_t size, std::string_view what) const {
  File part = window(at, size, what);
  part.origin_ = 0;
  return part;
}

Bytes File::read(uint64_t at, uint64_t size, Buffer& buffer) const {
  require(at, size, "a record");
  if (!descriptor_) return Bytes(memory_.slice(start_ + at, size).view(), origin_ + at);
  char* out = buffer.reserve(size);
  read_into(at, size, out);
  return Bytes({out, size}, origin_ + at);
}

Bytes File::read_up_to(uint64_t at, uint64_t size, Buffer& buffer) const {
  at = std::min(at, size_);
  return read(at, std::min(size, size_ - at), buffer);
}

void File::read_into(uint64_t at, uint64_t size, char* out) const {
  require(at, size, "a record");
  if (!descriptor_) {
    memory_.slice(start_ + at, size).view().copy(out, size);
    return;
  }
  for (uint64_t done = 0; done < size;) {
    const ssize_t count = ::pread(descriptor_->get(), out + done, size - done, start_ + at + done);
    if (count == 0) throw Malformed(origin_ + at + done, "the file shrank while it was read");
    if (count < 0 && errno != EINTR) throw Error("{}", errno_text());
    if (count > 0) done += count;
  }
}

void File::copy_to(int out) const {
  uint64_t done = 0;
  while (descriptor_ && done < size_) {
    auto from = static_cast<off64_t>(start_ + done);
    const ssize_t count =
        ::copy_file_range(descriptor_->get(), &from, out, nullptr, size_ - done, 0);
    if (count <= 0) break;  // Reading and writing will work, or give the real cause.
    done += count;
  }
  Buffer buffer;
  for (; done < size_; done += 1 * mib) write_fully(out, read_up_to(done, 1 * mib, buffer).view());
}

}  // namespace cuvet
