#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "text/byte_stream.h"

namespace cuvet::summary {

// A file or pipe of any length, perhaps compressed or UTF-16, as UTF-8. A view that it returns
// lasts until the next call that reads.
class TextStream {
 public:
  explicit TextStream(const Descriptor& source);

  // Without its line end or a terminal's colour codes. A line of over 4 MiB is an Error.
  std::optional<std::string_view> line();
  uint64_t line_number() const { return line_number_; }
  bool line_was_ended() const { return line_was_ended_; }

  // What has been read ahead: at least 64 KiB, or all that is left.
  std::string_view peek();

  // The same, but it counts as read. Empty at the end.
  std::string_view take();

  const std::string& damage() const { return bytes_.damage(); }

 private:
  bool read_more();
  size_t unfinished_tail(std::string_view raw) const;

  host::ByteStream bytes_;
  std::string_view mark_;  // The byte-order mark under which each piece is decoded, if it must be.
  std::string held_;       // The start of a character or line end that the last piece cut.
  std::string text_;
  std::string uncoloured_;
  size_t at_ = 0;
  uint64_t line_number_ = 0;
  bool line_was_ended_ = true;
  bool started_ = false;
};

}  // namespace cuvet::summary
