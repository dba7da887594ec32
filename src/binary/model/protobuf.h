// Walks the fields of a Protocol Buffers message in a file, and reads only those that are asked
// for. protozero's own reader wants the whole message in memory, and a model's is gigabytes.
#pragma once

#include <optional>
#include <string>

#include "base/file.h"

namespace cuvet {

class ProtoReader {
 public:
  // A stretch of the file that holds a message or a string.
  struct Span {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  struct Field {
    uint64_t number;
    std::optional<int64_t> integer;  // Of a varint.
    std::optional<Span> content;     // Of a length-delimited field.

    bool holds(uint64_t wanted) const { return number == wanted && content; }
    bool counts(uint64_t wanted) const { return number == wanted && integer; }
  };

  explicit ProtoReader(File file) : file_(std::move(file)) {}

  Span whole() const { return {0, file_.size()}; }

  // Takes the first field off `message`. Nothing at its end.
  std::optional<Field> next(Span& message);

  std::string text(const Field& field);

  // The last value of one field, as Protocol Buffers has it.
  std::string text_in(Span message, uint64_t number);
  std::optional<Span> message_in(Span message, uint64_t number);
  std::optional<int64_t> integer_in(Span message, uint64_t number);

 private:
  std::string_view view(uint64_t at, uint64_t size);
  uint64_t take_varint(Span& message);

  File file_;
  Buffer buffer_;
  uint64_t window_start_ = 0;
  std::string_view window_;
};

}  // namespace cuvet
