// Reads the fields of JSON: one by one with `field`, or as structs, each of which names its keys
// once, for writing and for reading. An absent or null key leaves its member as it is in a new
// struct, and unknown keys are passed over.
//
// A `Layout` has these static members:
//   keys(it, key)           for each struct: calls key("name", it.member) for each member
//   omits_defaults          whether to leave out all values that a new struct has, or only absent
//                           values and empty texts
//   write(value)            for the types that it stores in a way of its own
//   read(json, key, value)  the same
#pragma once

#include <map>
#include <utility>

#include "base/error.h"
#include "base/lists.h"
#include "text/json.h"

namespace cuvet::key_lists {

template <class T, class Of>
concept A = std::same_as<std::remove_const_t<T>, Of>;
template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
template <class T>
concept Map = std::same_as<T, std::map<std::string, typename T::mapped_type>>;
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept Parsed = A<T, Arch> || A<T, Version>;
template <class T, class Layout>
concept WrittenBy = requires(const T& value) {
  Layout::write(value);
};
template <class T, class Layout>
concept ReadBy = requires(const Json& json, T& value) {
  Layout::read(json, "", value);
};

// The Layout for plain values.
struct Plain {};

void expect(bool holds, std::string_view key, std::string_view what);

// The bytes of a file that `cuvet COMMAND --save` wrote at this version. The Error gives the cause.
Json parse_saved(std::string_view raw, std::string_view command, std::string_view kind,
                 int version);

template <class Layout, class T>
Json encode(const T& value) {
  if constexpr (WrittenBy<T, Layout>) {
    return Layout::write(value);
  } else if constexpr (Optional<T>) {
    return value ? encode<Layout>(*value) : Json();
  } else if constexpr (List<T>) {
    return map_to(value, [](const auto& item) { return encode<Layout>(item); });
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<std::underlying_type_t<T>>(value);
  } else if constexpr (std::is_scalar_v<T> || Parsed<T> || A<T, std::string>) {
    return value;
  } else {
    static const Json defaults = [] {
      const T fresh{};
      Json all = Json::object();
      Layout::keys(fresh,
                   [&](const char* key, const auto& member) { all[key] = encode<Layout>(member); });
      return all;
    }();
    Json object = Json::object();
    Layout::keys(value, [&](const char* key, const auto& member) {
      Json json = encode<Layout>(member);
      if (Layout::omits_defaults ? json != defaults[key] : !json.is_null() && json != Json(""))
        object[key] = std::move(json);
    });
    return object;
  }
}

// The Error names the innermost key.
template <class Layout, class T>
void decode(const Json& json, std::string_view key, T& value) {
  if constexpr (ReadBy<T, Layout>) {
    Layout::read(json, key, value);
  } else if constexpr (Optional<T>) {
    decode<Layout>(json, key, value.emplace());
  } else if constexpr (List<T>) {
    expect(json.is_array(), key, "a list");
    for (const Json& item : json.items()) decode<Layout>(item, key, value.emplace_back());
  } else if constexpr (A<T, std::span<const Json>>) {
    expect(json.is_array() && all_of(json.items(), &Json::is_object), key, "a list of objects");
    value = json.items();
  } else if constexpr (Map<T>) {
    expect(json.is_object(), key, "an object");
    for (const auto& [name, item] : json.members()) decode<Layout>(item, name, value[name]);
  } else if constexpr (A<T, std::string>) {
    expect(json.is_string(), key, "text");
    value = json.text();
  } else if constexpr (Parsed<T>) {
    const auto parsed = T::parse(json.text());
    expect(parsed.has_value(), key, A<T, Arch> ? "an architecture" : "a version");
    value = *parsed;
  } else if constexpr (A<T, bool>) {
    expect(json.truth().has_value(), key, "true or false");
    value = *json.truth();
  } else if constexpr (std::is_enum_v<T>) {
    std::underlying_type_t<T> number = 0;
    decode<Layout>(json, key, number);
    value = static_cast<T>(number);
  } else if constexpr (std::is_integral_v<T>) {
    const auto take = [&](const auto& number) {
      expect(number && std::in_range<T>(*number), key, "a number in range");
      return static_cast<T>(*number);
    };
    value = std::is_signed_v<T> ? take(json.signed_number()) : take(json.unsigned_number());
  } else {
    expect(json.is_object(), key, "an object");
    Layout::keys(value, [&](const char* name, auto& member) {
      if (const Json& found = json[name]; !found.is_null()) decode<Layout>(found, name, member);
    });
  }
}

template <class T, class Layout = Plain>
T field(const Json& object, std::string_view key) {
  T value{};
  if (const Json& found = object[key]; !found.is_null()) decode<Layout>(found, key, value);
  return value;
}

// The same, but an absent key is an Error.
template <class T = std::string, class Layout = Plain>
T needed(const Json& object, std::string_view key) {
  if (object[key].is_null()) throw Error("its '{}' is missing", key);
  return field<T, Layout>(object, key);
}

// A list of objects, whose fields the caller reads.
inline std::span<const Json> rows(const Json& object, std::string_view key) {
  return field<std::span<const Json>>(object, key);
}

}  // namespace cuvet::key_lists
