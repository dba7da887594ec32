// The few range operations that the code needs all the time, without iterator pairs.
#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

namespace cuvet {

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// A pointer to the first item that passes, or null.
template <class Range, class Test>
auto first_where(Range& range, const Test& test) -> decltype(&*std::begin(range)) {
  for (auto& item : range)
    if (std::invoke(test, item)) return &item;
  return nullptr;
}

template <class Range, class Test>
bool any_of(const Range& range, const Test& test) {
  return first_where(range, test) != nullptr;
}

template <class Range, class Test>
bool all_of(const Range& range, const Test& test) {
  return !any_of(range, [&](const auto& item) { return !std::invoke(test, item); });
}

template <class Range, class Function>
auto map_to(const Range& range, const Function& function) {
  std::vector<std::decay_t<std::invoke_result_t<Function, decltype(*std::begin(range))>>> out;
  out.reserve(std::size(range));
  for (const auto& item : range) out.push_back(std::invoke(function, item));
  return out;
}

template <class Range, class Test>
auto filtered(const Range& range, const Test& test) {
  std::vector<std::decay_t<decltype(*std::begin(range))>> out;
  for (const auto& item : range)
    if (std::invoke(test, item)) out.push_back(item);
  return out;
}

// The numbers below `count`, in the stable order that `less` gives them.
std::vector<size_t> sorted_order(size_t count, const std::function<bool(size_t, size_t)>& less);

// Stable, so that equal keys keep the order of the input. The sort itself is compiled only once.
template <class T, class Key>
void sort_by(std::vector<T>& items, const Key& key) {
  const auto less = [&](size_t a, size_t b) {
    return std::invoke(key, std::as_const(items[a])) < std::invoke(key, std::as_const(items[b]));
  };
  std::vector<T> sorted;
  sorted.reserve(items.size());
  for (const size_t i : sorted_order(items.size(), less)) sorted.push_back(std::move(items[i]));
  items = std::move(sorted);
}

template <class T, class Range>
void append(std::vector<T>& items, const Range& more) {
  items.insert(items.end(), std::begin(more), std::end(more));
}

// For short lists: it searches linearly.
template <class T, class Value>
void add_once(std::vector<T>& items, Value&& value) {
  if (!has(items, value)) items.emplace_back(std::forward<Value>(value));
}

// A pointer to the value that a map holds for `key`, or null.
template <class Map, class Key>
auto lookup(Map& map, const Key& key) -> decltype(&map.begin()->second) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace cuvet
