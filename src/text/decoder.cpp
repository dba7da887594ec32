#include "text/decoder.h"

#include <unicode/ucnv.h>

#include <cstring>
#include <utility>

namespace cuvet {
namespace {

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

// A line ends with LF, CR, CR LF, or the CR CR LF of a text that was converted twice.
void unify_line_ends(std::string& text, size_t from) {
  size_t out = text.find('\r', from);
  for (size_t at = out; at < text.size();) {
    if (text[at + 1] != '\n' && text.compare(at + 1, 2, "\r\n") != 0) text[out++] = '\n';
    const size_t next = std::min(text.find('\r', ++at), text.size());
    std::memmove(&text[out], &text[at], next - at);
    out += next - at;
    at = next;
  }
  if (out != std::string::npos) text.resize(out);
}

}  // namespace

struct Decoder::Converter {
  explicit Converter(const char* encoding)
      : source(ucnv_open(encoding, &status)), utf8(ucnv_open("UTF-8", &status)) {
    if (U_FAILURE(status)) throw Error("it is in {}, which cuvet cannot read", encoding);
  }

  // What is invalid becomes U+FFFD.
  std::string convert(std::string_view raw, bool is_last) {
    std::string text(3 * raw.size() + 16, '\0');
    char* out = text.data();
    const char* in = raw.data();
    ucnv_convertEx(utf8.getAlias(), source.getAlias(), &out, out + text.size(), &in,
                   in + raw.size(), pivot, &pivot_read, &pivot_written, std::end(pivot), false,
                   is_last, &status);
    if (U_FAILURE(status)) throw Error("it cannot be decoded: {}", u_errorName(status));
    text.resize(out - text.data());
    return text;
  }

  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer source;
  icu::LocalUConverterPointer utf8;
  UChar pivot[1024] = {};
  UChar* pivot_read = pivot;
  UChar* pivot_written = pivot;
};

Decoder::Decoder() = default;
Decoder::~Decoder() = default;

void Decoder::decode(std::string& text, size_t from, bool is_last) {
  const std::string_view raw = std::string_view(text).substr(from);
  const bool is_first = !std::exchange(started_, true);
  if (is_first) {
    UErrorCode status = U_ZERO_ERROR;
    const auto size = static_cast<int32_t>(std::min<size_t>(raw.size(), 8));
    if (const char* encoding = ucnv_detectUnicodeSignature(raw.data(), size, nullptr, &status))
      converter_ = std::make_unique<Converter>(encoding);
  }
  if (converter_) {
    text.replace(from, raw.size(), converter_->convert(raw, is_last));
    // The mark is converted with the rest, and a text that was converted before can have two.
    size_t marks = 0;
    while (is_first && text.compare(from + marks, 3, utf8_mark) == 0) marks += 3;
    text.erase(from, marks);
  }

  text.insert(from, std::exchange(held_returns_, 0), '\r');
  for (; !is_last && held_returns_ < 2 && text.size() > from && text.back() == '\r';
       ++held_returns_)
    text.pop_back();
  unify_line_ends(text, from);
}

std::string decode_text(std::string_view raw) {
  std::string text(raw);
  Decoder().decode(text, 0, true);
  return text;
}

std::string read_text(const File& file) {
  constexpr uint64_t largest_text = 64 * mib;
  if (file.size() > largest_text) throw Error("is over the limit of 64 MiB for a text file");
  Buffer buffer;
  return decode_text(file.read_all(buffer).view());
}

std::string read_text(const std::string& path) {
  try {
    return read_text(File::open(path));
  } catch (const Error& error) {
    throw Error("{}: {}", path, error.what());
  }
}

}  // namespace cuvet
