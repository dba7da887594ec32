#include "python/version.h"

#include <tuple>

#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
namespace {

std::optional<uint64_t> take_number(std::string_view& text) {
  const size_t length = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_number<uint64_t>(text.substr(0, length));
  if (number) text.remove_prefix(length);
  return number;
}

void skip_separator(std::string_view& text) {
  if (!text.empty() && contains("-_.", text.substr(0, 1))) text.remove_prefix(1);
}

// Takes ".post2", "-RC" and the like, and gives the number, which is 0 if it is left out.
std::optional<uint64_t> take_suffix(std::string_view& text,
                                    std::initializer_list<std::string_view> spellings) {
  std::string_view rest = text;
  skip_separator(rest);
  if (!any_of(spellings, [&](std::string_view word) { return consume(rest, word); }))
    return std::nullopt;
  text = rest;
  skip_separator(rest);
  const auto number = take_number(rest);
  if (number) text = rest;
  return number.value_or(0);
}

std::strong_ordering compare_releases(const PackageVersion& a, const PackageVersion& b) {
  if (a.epoch != b.epoch) return a.epoch <=> b.epoch;
  for (size_t i = 0; i < std::max(a.release.size(), b.release.size()); ++i)
    if (a.part(i) != b.part(i)) return a.part(i) <=> b.part(i);
  return std::strong_ordering::equal;
}

bool starts_as(const PackageVersion& version, const PackageVersion& prefix, size_t parts) {
  for (size_t i = 0; i < parts; ++i)
    if (version.part(i) != prefix.part(i)) return false;
  return version.epoch == prefix.epoch;
}

std::optional<PackageVersion> bound_of(const Specifier& specifier) {
  const std::string_view text = specifier.operand;
  return PackageVersion::parse(text.substr(0, text.size() - (text.ends_with(".*") ? 2 : 0)));
}

}  // namespace

std::optional<PackageVersion> PackageVersion::parse(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  PackageVersion version;
  consume(rest, "v");
  auto number = take_number(rest);
  if (number && consume(rest, "!")) version.epoch = *std::exchange(number, take_number(rest));
  for (; number; number = take_number(rest)) {
    version.release.push_back(*number);
    if (rest.size() < 2 || rest[0] != '.' || !is_digit(rest[1])) break;
    rest.remove_prefix(1);
  }
  if (!number) return std::nullopt;

  if (const auto alpha = take_suffix(rest, {"alpha", "a"}))
    version.pre = {'a', *alpha};
  else if (const auto beta = take_suffix(rest, {"beta", "b"}))
    version.pre = {'b', *beta};
  else if (const auto candidate = take_suffix(rest, {"rc", "c", "preview", "pre"}))
    version.pre = {'c', *candidate};
  const bool bare_post = rest.size() > 1 && rest[0] == '-' && is_digit(rest[1]);
  version.post =
      bare_post && consume(rest, "-") ? take_number(rest) : take_suffix(rest, {"post", "rev", "r"});
  version.dev = take_suffix(rest, {"dev"});
  if (rest.empty()) return version;

  const auto fits_label = [](char c) { return is_letter(c) || is_digit(c) || c == '.'; };
  if (!consume(rest, "+") || rest.empty()) return std::nullopt;
  version.local = replace_all(replace_all(rest, "-", "."), "_", ".");
  return all_of(version.local, fits_label) ? std::optional(version) : std::nullopt;
}

std::strong_ordering compare(const PackageVersion& a, const PackageVersion& b) {
  if (const auto order = compare_releases(a, b); order != 0) return order;
  // 1.0.dev1 < 1.0a1.dev1 < 1.0a1 < 1.0 < 1.0.post1.dev1 < 1.0.post1
  const auto stage = [](const PackageVersion& v) {
    const std::pair<char, uint64_t> without_pre{v.dev && !v.post ? '0' : 'z', 0};
    return std::tuple(v.pre.value_or(without_pre), v.post.has_value(), v.post.value_or(0), !v.dev,
                      v.dev.value_or(0));
  };
  return stage(a) <=> stage(b);
}

std::optional<Specifier> Specifier::parse(std::string_view text) {
  text = trim(text);
  for (const std::string_view relation : {"===", "==", "!=", "~=", "<=", ">=", "<", ">"}) {
    if (!consume(text, relation)) continue;
    const Specifier specifier{std::string(relation), std::string(trim(text))};
    return bound_of(specifier) ? std::optional(specifier) : std::nullopt;
  }
  return std::nullopt;
}

bool Specifier::admits(const PackageVersion& version) const {
  const PackageVersion bound = *bound_of(*this);
  const auto order = compare(version, bound);
  if (relation.starts_with("==") || relation == "!=") {
    const bool same = operand.ends_with(".*")
                          ? starts_as(version, bound, bound.release.size())
                          : order == 0 && (bound.local.empty() || bound.local == version.local);
    return same != (relation == "!=");
  }
  if (relation == "~=") return order >= 0 && starts_as(version, bound, bound.release.size() - 1);
  if (relation == "<=") return order <= 0;
  if (relation == ">=") return order >= 0;
  // "<2.0" does not mean 2.0rc1, nor ">2.0" 2.0.post1.
  const bool same_release = compare_releases(version, bound) == 0;
  if (relation == "<")
    return order < 0 && !(same_release && (version.pre || version.dev) && !bound.pre && !bound.dev);
  return order > 0 && !(same_release && version.post && !bound.post);
}

bool Specifier::wants_newer_than(const PackageVersion& version) const {
  return !admits(version) && !relation.starts_with('<') && relation != "!=" &&
         compare_releases(version, *bound_of(*this)) < 0;
}

}  // namespace cuvet
