#include "text/json.h"

#include <algorithm>

namespace cuvet {

Json::Json() = default;
Json::Json(std::nullptr_t) {}
Json::Json(double number) : value_(number) {}
Json::Json(const char* text) : Json(std::string_view(text)) {}
Json::Json(std::string_view text) : value_(std::make_unique<std::string>(text)) {}
Json::Json(const std::string& text) : Json(std::string_view(text)) {}
Json::Json(const Version& version) : Json(to_string(version)) {}
Json::Json(Arch arch) : Json(to_string(arch)) {}
Json::Json(std::vector<Json> items)
    : value_(std::make_unique<List::element_type>(std::move(items))) {}
// NOLINTNEXTLINE(bugprone-exception-escape): to assign null cannot throw, and to swap is slower.
Json::Json(Json&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
Json::~Json() = default;

Json::Json(std::initializer_list<Literal> members) : Json(object()) {
  auto& mine = *std::get<Object>(value_);
  mine.reserve(members.size());
  for (const Literal& member : members) mine.emplace_back(member.key, std::move(member.value));
}

Json::Json(const Json& other) {
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_scalar_v<T>)
          value_.emplace<T>(value);
        else
          value_ = std::make_unique<typename T::element_type>(*value);
      },
      other.value_);
}

Json& Json::operator=(Json other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

Json Json::array(std::initializer_list<Json> items) { return std::vector<Json>(items); }

Json Json::object() {
  Json json;
  json.value_ = std::make_unique<Object::element_type>();
  return json;
}

void Json::set(bool truth) { value_ = truth; }
void Json::set(uint64_t number) { value_ = number; }

void Json::set(int64_t number) {
  if (number >= 0) return set(static_cast<uint64_t>(number));
  value_ = number;
}

Json& Json::add_member(std::string key) {
  if (is_null()) *this = object();
  auto& mine = *std::get<Object>(value_);
  // A report can have 100,000 objects of 35 keys, and doubling would leave half of each empty.
  if (mine.size() == mine.capacity()) mine.reserve(mine.size() + mine.size() / 4 + 8);
  return mine.emplace_back(std::move(key), nullptr).second;
}

Json& Json::operator[](std::string_view key) {
  if (is_object())
    for (auto& [name, value] : *std::get<Object>(value_))
      if (name == key) return value;
  return add_member(std::string(key));
}

Json& Json::push_back(Json item) {
  if (is_null()) *this = array();
  return std::get<List>(value_)->emplace_back(std::move(item));
}

void Json::update(Json object) {
  for (auto& [key, value] : *std::get<Object>(object.value_)) (*this)[key] = std::move(value);
}

bool Json::is_null() const { return std::holds_alternative<std::nullptr_t>(value_); }
bool Json::is_string() const { return std::holds_alternative<Text>(value_); }
bool Json::is_array() const { return std::holds_alternative<List>(value_); }
bool Json::is_object() const { return std::holds_alternative<Object>(value_); }

// Of a key that a file has twice, the later counts.
const Json& Json::operator[](std::string_view key) const {
  static const Json absent;
  const auto all = members();
  for (size_t i = all.size(); i-- > 0;)
    if (all[i].first == key) return all[i].second;
  return absent;
}

std::span<const Json::Member> Json::members() const {
  if (!is_object()) return {};
  return *std::get<Object>(value_);
}

std::span<const Json> Json::items() const {
  if (!is_array()) return {};
  return *std::get<List>(value_);
}

const std::string& Json::text() const {
  static const std::string none;
  return is_string() ? *std::get<Text>(value_) : none;
}

std::optional<bool> Json::truth() const {
  const auto* truth = std::get_if<bool>(&value_);
  return truth != nullptr ? std::optional(*truth) : std::nullopt;
}

std::optional<double> Json::number() const {
  if (const auto* number = std::get_if<double>(&value_)) return *number;
  if (const auto number = unsigned_number()) return *number;
  return signed_number();
}

std::optional<int64_t> Json::signed_number() const {
  if (const auto* number = std::get_if<int64_t>(&value_)) return *number;
  const auto number = unsigned_number();
  return number && std::in_range<int64_t>(*number) ? number : std::nullopt;
}

std::optional<uint64_t> Json::unsigned_number() const {
  const auto* number = std::get_if<uint64_t>(&value_);
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

bool Json::operator==(const Json& other) const {
  if (value_.index() != other.value_.index()) return false;
  if (is_array()) return std::ranges::equal(items(), other.items());
  if (is_object()) return std::ranges::equal(members(), other.members());
  return is_string() ? text() == other.text() : value_ == other.value_;
}

}  // namespace cuvet
