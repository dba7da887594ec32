#include "binary/model/protobuf.h"

#include <algorithm>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

namespace cuvet {

std::string_view ProtoReader::view(uint64_t at, uint64_t size) {
  constexpr uint64_t read_ahead = 8 * kib;
  if (at < window_start_ || !fits(at - window_start_, size, window_.size())) {
    window_ = file_.read_up_to(at, std::max(size, read_ahead), buffer_).view();
    window_start_ = at;
  }
  return window_.substr(at - window_start_, size);
}

uint64_t ProtoReader::take_varint(Span& message) {
  const std::string_view bytes = view(
      message.begin, std::min<uint64_t>(protozero::max_varint_length, message.end - message.begin));
  const char* next = bytes.data();
  try {
    const uint64_t value = protozero::decode_varint(&next, bytes.data() + bytes.size());
    message.begin += next - bytes.data();
    return value;
  } catch (const protozero::exception&) {
    throw Malformed(message.begin, "a number has no end");
  }
}

std::optional<ProtoReader::Field> ProtoReader::next(Span& message) {
  if (message.begin == message.end) return std::nullopt;
  const uint64_t start = message.begin;
  const auto take = [&](uint64_t size) {
    if (!fits(message.begin, size, message.end))
      throw Malformed(start, "a field of {} bytes overruns {}, which ends at {:#x}", size,
                      message.end == file_.size() ? "the file" : "its message", message.end);
    message.begin += size;
    return Span{message.begin - size, message.begin};
  };
  const uint64_t key = take_varint(message);
  Field field{key >> 3};
  if (field.number == 0) throw Malformed(start, "a field has the number 0");
  switch (static_cast<protozero::pbf_wire_type>(key & 7)) {
    using enum protozero::pbf_wire_type;
    case varint: field.integer = take_varint(message); break;
    case length_delimited: field.content = take(take_varint(message)); break;
    case fixed32: take(4); break;
    case fixed64: take(8); break;
    default: throw Malformed(start, "a field has the unknown wire type {}", key & 7);
  }
  return field;
}

std::string ProtoReader::text(const Field& field) {
  constexpr uint64_t longest_name = mib;
  const auto [begin, end] = field.content.value();
  if (end - begin > longest_name) throw Malformed(begin, "a name is longer than 1 MiB");
  return std::string(view(begin, end - begin));
}

std::optional<ProtoReader::Span> ProtoReader::message_in(Span message, uint64_t number) {
  std::optional<Span> found;
  while (const auto field = next(message))
    if (field->holds(number)) found = field->content;
  return found;
}

std::string ProtoReader::text_in(Span message, uint64_t number) {
  const auto content = message_in(message, number);
  return content ? text({.content = content}) : "";
}

std::optional<int64_t> ProtoReader::integer_in(Span message, uint64_t number) {
  std::optional<int64_t> found;
  while (const auto field = next(message))
    if (field->counts(number)) found = field->integer;
  return found;
}

}  // namespace cuvet
