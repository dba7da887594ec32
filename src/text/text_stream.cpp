#include "text/text_stream.h"

#include "base/encoding.h"
#include "base/text.h"
#include "text/clean.h"

namespace cuvet::summary {
namespace {

constexpr size_t piece_size = 128 * kib;
constexpr size_t longest_line = 4 * mib;

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
constexpr std::string_view little_mark = "\xff\xfe";

bool has_lone_return(std::string_view text) {
  for (size_t at = text.find('\r'); at < text.size() - 1; at = text.find('\r', at + 1))
    if (text[at + 1] != '\n') return true;
  return false;
}

// Empty for UTF-8 whose lines end in LF or CRLF, which can be used as it is.
std::string_view mark_for(std::string_view start) {
  if (const std::string_view wide = utf16_mark(start); !wide.empty()) return wide;
  return has_lone_return(start) ? utf8_mark : "";
}

}  // namespace

TextStream::TextStream(const Descriptor& source) : bytes_(source) {}

size_t TextStream::unfinished_tail(std::string_view raw) const {
  if (mark_ == utf8_mark) return raw.ends_with('\r') ? 1 : 0;
  const auto high = static_cast<uint8_t>(raw[raw.size() - (mark_ == little_mark ? 1 : 2)]);
  const char low = raw[raw.size() - (mark_ == little_mark ? 2 : 1)];
  return (high & 0xfc) == 0xd8 || (high == 0 && low == '\r') ? 2 : 0;
}

bool TextStream::read_more() {
  text_.erase(0, std::exchange(at_, 0));
  const size_t before = text_.size();
  text_.resize(before + piece_size);
  const size_t got = bytes_.read(text_.data() + before, piece_size);
  text_.resize(before + got);
  if (!std::exchange(started_, true) && got > 0) {
    mark_ = mark_for(text_);
    while (mark_.empty() && text_.starts_with(utf8_mark)) text_.erase(0, utf8_mark.size());
  }
  // The first line may be longer than the first piece.
  if (mark_.empty() && line_number_ == 0 && has_lone_return(text_)) mark_ = utf8_mark;
  if (mark_.empty()) return got > 0;

  std::string raw = std::string(mark_) + held_ + text_.substr(before);
  held_ = raw.substr(raw.size() - (got == piece_size ? unfinished_tail(raw) : 0));
  raw.resize(raw.size() - held_.size());
  text_.resize(before);
  text_ += decode_text(raw);
  return got > 0 || text_.size() > before;
}

std::optional<std::string_view> TextStream::line() {
  size_t end = text_.find('\n', at_);
  while (end == std::string::npos) {
    const size_t searched = text_.size() - at_;
    if (searched > longest_line) throw Error("line {} is over 4 MiB long", line_number_ + 1);
    if (!read_more()) break;
    end = text_.find('\n', searched);
  }
  if (at_ == text_.size()) return std::nullopt;
  line_was_ended_ = end != std::string::npos;
  std::string_view found = std::string_view(text_).substr(at_, end - at_);
  at_ += found.size() + (line_was_ended_ ? 1 : 0);
  while (found.ends_with('\r')) found.remove_suffix(1);
  ++line_number_;
  if (!contains(found, "\x1b")) return found;
  uncoloured_ = found;
  host::clean_text(uncoloured_, 0);
  return std::string_view(uncoloured_);
}

std::string_view TextStream::peek() {
  while (text_.size() - at_ < piece_size / 2 && read_more()) {
  }
  return std::string_view(text_).substr(at_);
}

std::string_view TextStream::take() {
  const std::string_view ahead = peek();
  at_ = text_.size();
  return ahead;
}

}  // namespace cuvet::summary
