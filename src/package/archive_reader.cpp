#include "package/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/lists.h"

namespace cuvet {
namespace {

constexpr uint64_t small_chunk = 4 * kib;
constexpr uint64_t large_chunk = 256 * kib;

std::string first_bytes(const File& file) {
  Buffer buffer;
  return std::string(file.read_up_to(0, 512, buffer).view());
}

}  // namespace

Utf8Locale::Utf8Locale() {
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  previous_ = ::uselocale(utf8);
}

ArchiveReader::ArchiveReader(File file)
    : file_(std::move(file)),
      is_zip_(is_zip(file_)),
      archive_(archive_read_new(), archive_read_free) {
  archive* reader = archive_.get();
  if (is_zip_) {
    archive_read_support_format_zip_seekable(reader);
  } else {
    archive_read_support_format_tar(reader);
    for (auto* support : {archive_read_support_filter_gzip, archive_read_support_filter_zstd,
                          archive_read_support_filter_xz, archive_read_support_filter_bzip2})
      support(reader);
  }

  // Reads start small after each jump, since most entries are skipped after their first bytes.
  archive_read_set_read_callback(
      reader, [](archive* from, void* data, const void** out) -> la_ssize_t {
        auto& self = *static_cast<ArchiveReader*>(data);
        try {
          self.chunk_ = std::clamp(4 * self.chunk_, small_chunk, large_chunk);
          const Bytes bytes = self.file_.read_up_to(self.position_, self.chunk_, self.input_);
          self.position_ += bytes.size();
          *out = bytes.data();
          return static_cast<la_ssize_t>(bytes.size());
        } catch (const Error& error) {
          archive_set_error(from, EIO, "%s", error.what());
          return ARCHIVE_FATAL;
        }
      });
  archive_read_set_seek_callback(
      reader, [](archive*, void* data, la_int64_t offset, int whence) -> la_int64_t {
        auto& self = *static_cast<ArchiveReader*>(data);
        const uint64_t from = whence == SEEK_SET   ? 0
                              : whence == SEEK_CUR ? self.position_
                                                   : self.file_.size();
        self.position_ = std::min(from + offset, self.file_.size());
        self.chunk_ = 0;
        return static_cast<la_int64_t>(self.position_);
      });
  archive_read_set_skip_callback(reader, [](archive*, void* data, la_int64_t wanted) -> la_int64_t {
    auto& self = *static_cast<ArchiveReader*>(data);
    const uint64_t skipped = std::min<uint64_t>(wanted, self.file_.size() - self.position_);
    self.position_ += skipped;
    self.chunk_ = 0;
    return static_cast<la_int64_t>(skipped);
  });
  archive_read_set_callback_data(reader, this);
  if (archive_read_open1(reader) == ARCHIVE_OK) return;
  if (is_zip_)
    throw Malformed(file_.size(), "the zip has no directory at its end: it was cut short");
  fail();
}

void ArchiveReader::fail() const {
  const char* cause = archive_error_string(archive_.get());
  throw Malformed(position_, "{}", cause != nullptr ? cause : "the archive ends too soon");
}

archive_entry* ArchiveReader::next() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  if (status == ARCHIVE_EOF) return nullptr;
  const uint64_t reached = archive_filter_bytes(archive_.get(), 0);
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
    // umoci ends a layer with its last member's last byte, and container runtimes accept that.
    if (reached == end_of_entry_ && reached % 512 != 0 && position_ == file_.size() && !is_zip_)
      return nullptr;
    fail();
  }
  end_of_entry_ = reached + archive_entry_size(entry);
  // A zip checks its sum when it is read past the end. A tar would go on to its padding.
  unread_ = is_zip_ ? ~uint64_t{0} : archive_entry_size(entry);
  return entry;
}

std::string_view ArchiveReader::read() {
  char* out = output_.reserve(large_chunk);
  const la_ssize_t size = archive_read_data(archive_.get(), out, std::min(large_chunk, unread_));
  if (size < 0) fail();
  unread_ -= size;
  return {out, static_cast<size_t>(size)};
}

std::optional<File> ArchiveReader::stored_in_place(archive_entry* entry) const {
  archive* reader = archive_.get();
  if ((archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_TAR ||
      archive_filter_count(reader) > 1 || archive_entry_sparse_count(entry) > 0)
    return std::nullopt;
  return file_.member(archive_filter_bytes(reader, 0), archive_entry_size(entry), "a tar member");
}

bool is_zip(const File& file) {
  const std::string start = first_bytes(file);
  return start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06");
}

bool may_be_tar(const File& file) {
  constexpr size_t tar_magic_at = 257;
  constexpr std::string_view compressed[] = {"\x1f\x8b", "\x28\xb5\x2f\xfd",
                                             "\xfd"
                                             "7zXZ",
                                             "BZh"};
  const std::string start = first_bytes(file);
  return any_of(compressed, [&](std::string_view magic) { return start.starts_with(magic); }) ||
         (start.size() > tar_magic_at && start.compare(tar_magic_at, 5, "ustar") == 0);
}

}  // namespace cuvet
