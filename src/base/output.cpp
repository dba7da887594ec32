#include "base/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>

#include "base/path.h"

namespace cuvet {

void write_fully(int descriptor, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = ::write(descriptor, data.data(), data.size());
    if (count < 0 && errno != EINTR) throw Error("{}", errno_text());
    if (count > 0) data.remove_prefix(count);
  }
}

AtomicFile::AtomicFile(std::string path, std::optional<mode_t> mode) : path_(std::move(path)) {
  static std::atomic<int> serial = 0;
  const std::string folder(parent_path(path_));
  temporary_ = join_path(folder, fmt::format(".cuvet-{}-{}.tmp", ::getpid(), serial++));
  // Naming an unnamed file takes /proc.
  if (::access("/proc/self/fd", F_OK) == 0)
    descriptor_ = Descriptor(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (!descriptor_) {
    descriptor_ =
        Descriptor(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
    if (!descriptor_) fail(errno_text());
    named_ = true;
  }
  if (mode) ::fchmod(descriptor_.get(), *mode & 07777);  // Not every file system has modes.
}

AtomicFile::~AtomicFile() {
  if (named_) ::unlink(temporary_.c_str());
}

void AtomicFile::fail(std::string_view cause) const {
  throw Error("cannot write {}: {}", path_, cause);
}

void AtomicFile::write(std::string_view data) {
  try {
    write_fully(descriptor_.get(), data);
  } catch (const Error& error) {
    fail(error.what());
  }
}

void AtomicFile::commit() {
  if (!named_) {
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_.get());
    if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail(errno_text());
    named_ = true;
  }
  if (::rename(temporary_.c_str(), path_.c_str()) != 0) fail(errno_text());
  named_ = false;
}

void write_file(const std::string& path, std::string_view data) {
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    try {
      const Descriptor device(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
      if (!device) throw Error("{}", errno_text());
      return write_fully(device.get(), data);
    } catch (const Error& error) {
      throw Error("cannot write {}: {}", path, error.what());
    }
  }
  std::error_code unresolved;
  const std::string real = std::filesystem::canonical(path, unresolved);
  AtomicFile file(unresolved ? path : real, exists ? std::optional(status.st_mode) : std::nullopt);
  file.write(data);
  file.commit();
}

void make_folders(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw Error("cannot make the folder {}: {}", path, error.message());
}

}  // namespace cuvet
