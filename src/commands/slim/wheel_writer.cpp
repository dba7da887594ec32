#include "commands/slim/wheel_writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <nettle/base64.h>
#include <nettle/sha2.h>

#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "package/archive_reader.h"

namespace cuvet {
namespace {

void for_each_chunk(const File& file, const std::function<void(std::string_view)>& visit) {
  constexpr uint64_t chunk = 256 * kib;
  Buffer buffer;
  for (uint64_t at = 0; at < file.size(); at += chunk)
    visit(file.read_up_to(at, chunk, buffer).view());
}

// SHA-256 in URL-safe Base64 without padding.
std::string record_hash(const File& file) {
  sha256_ctx hash;
  sha256_init(&hash);
  for_each_chunk(file, [&](std::string_view data) {
    sha256_update(&hash, data.size(), reinterpret_cast<const uint8_t*>(data.data()));
  });
  uint8_t digest[SHA256_DIGEST_SIZE];
  sha256_digest(&hash, sizeof digest, digest);
  base64_encode_ctx base64;
  base64url_encode_init(&base64);
  char text[BASE64_ENCODE_RAW_LENGTH(sizeof digest) + 1];
  size_t size = base64_encode_update(&base64, text, sizeof digest, digest);
  size += base64_encode_final(&base64, text + size);
  return "sha256=" + replace_all({text, size}, "=", "");
}

// Each line is `path,hash,size`. Only the path can be quoted, or hold a comma.
std::string updated_record(std::string_view record, const std::map<std::string, File>& replaced) {
  std::string updated;
  for (const std::string_view line : split(record, "\r\n")) {
    const std::string_view field = line.substr(0, line.substr(0, line.rfind(',')).rfind(','));
    const bool quoted = field.size() >= 2 && field.starts_with('"');
    const File* file =
        lookup(replaced, quoted ? replace_all(field.substr(1, field.size() - 2), "\"\"", "\"")
                                : std::string(field));
    updated += file != nullptr ? fmt::format("{},{},{}\n", field, record_hash(*file), file->size())
                               : std::string(line) + "\n";
  }
  return updated;
}

class ZipWriter {
 public:
  explicit ZipWriter(AtomicFile& out)
      : out_(out), archive_(archive_write_new(), archive_write_free) {
    check(archive_write_set_format_zip(archive_.get()));
    check(archive_write_set_options(archive_.get(), "hdrcharset=UTF-8"));
    archive_write_set_bytes_in_last_block(archive_.get(), 1);
    check(archive_write_open_fd(archive_.get(), out.descriptor()));
  }

  void start(archive_entry* entry) { check(archive_write_header(archive_.get(), entry)); }
  void write(std::string_view data) {
    check(archive_write_data(archive_.get(), data.data(), data.size()));
  }
  void close() { check(archive_write_close(archive_.get())); }

  void add(archive_entry* entry, const File& contents) {
    archive_entry_set_size(entry, static_cast<la_int64_t>(contents.size()));
    start(entry);
    for_each_chunk(contents, [&](std::string_view data) { write(data); });
  }

 private:
  void check(la_ssize_t status) const {
    if (status >= 0 || status == ARCHIVE_WARN) return;
    out_.fail(std::generic_category().message(archive_errno(archive_.get())));
  }

  AtomicFile& out_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace

void write_wheel(const File& wheel, const std::map<std::string, File>& replaced, AtomicFile& out) {
  ArchiveReader reader(wheel);
  ZipWriter writer(out);
  while (archive_entry* entry = reader.next()) {
    const char* raw_name = archive_entry_pathname(entry);
    const std::string name = rooted_path(raw_name != nullptr ? raw_name : "").substr(1);
    if (const File* contents = lookup(replaced, name)) {
      writer.add(entry, *contents);
    } else if (name.ends_with(".dist-info/RECORD") && split(name, "/").size() == 2) {
      std::string record;
      for (std::string_view data; !(data = reader.read()).empty();) record += data;
      record = updated_record(record, replaced);
      writer.add(entry, File(Bytes(record)));
    } else {
      writer.start(entry);
      for (std::string_view data; !(data = reader.read()).empty();) writer.write(data);
    }
  }
  writer.close();
}

}  // namespace cuvet
