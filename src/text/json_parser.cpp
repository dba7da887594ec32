// The only file that includes nlohmann/json, whose templates take seconds to compile.

#include <istream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "text/json_events.h"

namespace cuvet {
namespace {

// The parser's input, and the receiver of its calls.
class JsonRelay : public std::streambuf {
 public:
  JsonRelay(const std::function<std::string_view()>& next, JsonEvents& events)
      : next_(next), events_(events) {}

  bool start_object(size_t /*size*/) { return enter(Json::object()); }
  bool start_array(size_t /*size*/) { return enter(Json::array()); }
  bool end_object() { return end_array(); }
  bool end_array() { return --depth_, events_.leave(), true; }
  bool key(std::string& name) { return events_.key(name), true; }
  bool null() { return scalar(nullptr); }
  bool boolean(bool truth) { return scalar(truth); }
  bool number_integer(int64_t number) { return scalar(number); }
  bool number_unsigned(uint64_t number) { return scalar(number); }
  bool number_float(double number, const std::string& /*text*/) { return scalar(number); }
  bool string(std::string& text) { return scalar(text); }
  bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool parse_error(size_t at, const std::string& /*token*/, const std::exception& /*why*/) {
    damaged_at = at;
    return false;
  }

  std::optional<uint64_t> damaged_at;

 private:
  int_type underflow() override {
    const std::string_view piece = next_();
    char* start = const_cast<char*>(piece.data());  // It is only read.
    setg(start, start, start + piece.size());
    given_ += piece.size();
    return piece.empty() ? traits_type::eof() : traits_type::to_int_type(piece[0]);
  }

  // To copy, write or free a value recurses, so a small file could use up the stack.
  bool enter(Json empty) {
    constexpr int deepest = 64;
    if (++depth_ > deepest)
      throw Malformed(given_ - (egptr() - gptr()) - 1, "JSON is nested over the limit of {}",
                      deepest);
    return events_.enter(std::move(empty)), true;
  }

  bool scalar(Json value) { return events_.scalar(std::move(value)), true; }

  const std::function<std::string_view()>& next_;
  JsonEvents& events_;
  uint64_t given_ = 0;
  int depth_ = 0;
};

}  // namespace

class JsonBuilder : public JsonEvents {
 public:
  void enter(Json empty) override { open_.push_back(&place(std::move(empty))); }
  void leave() override { open_.pop_back(); }
  void key(std::string name) override { slot_ = &open_.back()->add_member(std::move(name)); }
  void scalar(Json value) override { place(std::move(value)); }

  Json root;

 private:
  Json& place(Json value) {
    if (!open_.empty() && open_.back()->is_array())
      return open_.back()->push_back(std::move(value));
    return *slot_ = std::move(value);
  }

  std::vector<Json*> open_;
  Json* slot_ = &root;
};

std::optional<uint64_t> read_json_events(const std::function<std::string_view()>& next,
                                         JsonEvents& events) {
  JsonRelay relay(next, events);
  std::istream stream(&relay);
  nlohmann::json::sax_parse(stream, &relay);
  return relay.damaged_at;
}

Json Json::parse(std::string_view text) {
  JsonBuilder builder;
  if (const auto read = read_json_events([&] { return std::exchange(text, {}); }, builder))
    throw Malformed(*read - 1, "it is not valid JSON");
  return std::move(builder.root);
}

}  // namespace cuvet
