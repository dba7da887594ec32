// Structs as JSON. Each names its keys once, for writing and for reading. An absent or null key
// leaves its member as it is in a new struct, and unknown keys are passed over.
//
// A `Layout` has these static members:
//   keys(it, key)           for each struct: calls key("name", it.member) for each member
//   omits_defaults          whether to leave out all values that a new struct has, or only absent
//                           values and empty texts
//   write(value)            for the types that it stores in a way of its own
//   read(json, key, value)  the same
#pragma once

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

inline void expect(bool holds, std::string_view key, std::string_view what) {
  if (!holds) throw Error("its '{}' is not {}", key, what);
}

template <class Layout, class T>
Json encode(const T& value) {
  if constexpr (WrittenBy<T, Layout>) {
    return Layout::write(value);
  } else if constexpr (Optional<T>) {
    return value ? encode<Layout>(*value) : Json();
  } else if constexpr (List<T>) {
    return map_to(value, [](const auto& item) { return encode<Layout>(item); });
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
      if (Layout::omits_defaults ? json != defaults.at(key) : !json.is_null() && json != Json(""))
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
    for (const Json& item : json) decode<Layout>(item, key, value.emplace_back());
  } else if constexpr (A<T, std::string>) {
    expect(json.is_string(), key, "text");
    value = json.get<std::string>();
  } else if constexpr (Parsed<T>) {
    const auto parsed = json.is_string() ? T::parse(json.get<std::string>()) : std::nullopt;
    expect(parsed.has_value(), key, A<T, Arch> ? "an architecture" : "a version");
    value = *parsed;
  } else if constexpr (A<T, bool>) {
    expect(json.is_boolean(), key, "true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_enum_v<T>) {
    std::underlying_type_t<T> number = 0;
    decode<Layout>(json, key, number);
    value = static_cast<T>(number);
  } else if constexpr (std::is_integral_v<T>) {
    expect(json.is_number_unsigned()
               ? std::in_range<T>(json.get<uint64_t>())
               : json.is_number_integer() && std::in_range<T>(json.get<int64_t>()),
           key, "a number in range");
    value = json.get<T>();
  } else {
    expect(json.is_object(), key, "an object");
    Layout::keys(value, [&](const char* name, auto& member) {
      if (const auto found = json.find(name); found != json.end() && !found->is_null())
        decode<Layout>(*found, name, member);
    });
  }
}

}  // namespace cuvet::key_lists
