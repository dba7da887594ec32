// The way from bytes to text: UTF-8 with LF line ends. A byte-order mark says how the bytes are
// encoded, and ICU knows the marks. Bytes without one are left as they are.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"

namespace cuvet {

// For a text that comes in pieces, which may cut a character or a line end.
class Decoder {
 public:
  Decoder();
  ~Decoder();

  // Decodes the piece that `text` holds from `from`, in place. The first has to hold all of a mark.
  void decode(std::string& text, size_t from, bool is_last);

 private:
  struct Converter;

  std::unique_ptr<Converter> converter_;
  bool started_ = false;
  size_t held_returns_ = 0;
};

std::string decode_text(std::string_view raw);

// The text of a small file. With a path, the Error names it.
std::string read_text(const std::string& path);
std::string read_text(const File& file);

}  // namespace cuvet
