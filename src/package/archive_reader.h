#pragma once

#include <clocale>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"

struct archive;
struct archive_entry;

namespace cuvet {

// libarchive converts names through the locale, and in "C" it loses all that are not ASCII.
class Utf8Locale {
 public:
  Utf8Locale();
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { ::uselocale(previous_); }

 private:
  locale_t previous_;
};

// The entries of a zip or a tar, plain or compressed, one after another. Faults are Malformed.
class ArchiveReader {
 public:
  explicit ArchiveReader(File file);

  // Null at the end. The entry is valid until the next call.
  archive_entry* next();

  // More of the current entry; empty at its end. Valid until the next call.
  std::string_view read();

  // The current entry's place in the archive, if it is stored there as it is.
  std::optional<File> stored_in_place(archive_entry* entry) const;

  // How far into the file it has read.
  uint64_t offset() const { return position_; }

 private:
  [[noreturn]] void fail() const;

  Utf8Locale locale_;
  File file_;
  bool is_zip_;
  uint64_t unread_ = 0;
  uint64_t position_ = 0;
  uint64_t chunk_ = 0;
  uint64_t end_of_entry_ = 0;  // In the tar, after any decompression.
  Buffer input_;
  Buffer output_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

bool is_zip(const File& file);

// Whether the file starts as a tar does, or as compressed data that may hold one.
bool may_be_tar(const File& file);

}  // namespace cuvet
