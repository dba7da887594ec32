#include "base/arch.h"

#include "base/text.h"

namespace cuvet {

std::string_view Arch::suffix() const {
  return variant == Variant::specific ? "a" : variant == Variant::family ? "f" : "";
}

std::string Arch::number() const { return std::to_string(sm).append(suffix()); }

std::string Arch::capability() const { return fmt::format("{}.{}{}", major(), minor(), suffix()); }

std::optional<Arch> Arch::parse(std::string_view text) {
  if (consume(text, "sm") || consume(text, "compute")) consume(text, "_");
  Arch arch;
  if (text.ends_with('a') || text.ends_with('f')) {
    arch.variant = text.back() == 'a' ? Variant::specific : Variant::family;
    text.remove_suffix(1);
  }
  std::string digits(text);
  if (digits.size() >= 3 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  const auto sm = parse_number<int>(digits);
  if (!sm || *sm < 10 || *sm > 999) return std::nullopt;
  arch.sm = *sm;
  return arch;
}

std::string to_string(Arch arch) { return "sm_" + arch.number(); }

std::string to_string(const std::set<Arch>& archs, std::string_view prefix) {
  std::string text;
  for (const Arch arch : archs)
    text.append(text.empty() ? "" : " ").append(prefix) += arch.number();
  return text;
}

}  // namespace cuvet
