#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace cuvet {

// Writes all of `data`, or throws an Error that gives the cause.
void write_fully(int descriptor, std::string_view data);

// A file that appears under its name whole, or not at all. Until `commit` it has no name where the
// file system allows that, so a crash leaves nothing behind. An existing file is replaced, never
// written through: its other hard links keep the old contents. Errors name the file.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path, std::optional<mode_t> mode = std::nullopt);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view data);
  void commit();

 private:
  [[noreturn]] void fail(std::string_view cause) const;

  std::string path_;
  std::string temporary_;
  bool named_ = false;
  Descriptor descriptor_;
};

// Writes a file that the user named: atomically, through a symbolic link if it is one, and
// directly if it is a device or a pipe.
void write_file(const std::string& path, std::string_view data);

// Makes a folder and its parents. The Error names it.
void make_folders(const std::string& path);

}  // namespace cuvet
