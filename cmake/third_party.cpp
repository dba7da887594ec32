// The out-of-line parts of fmt and toml++. See dependencies.cmake.

#define TOML_IMPLEMENTATION
#define TOML_MAX_NESTED_VALUES 16
#include <fmt/format-inl.h>
#include <toml++/toml.h>

namespace fmt::detail {

template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);
template std::locale locale_ref::get<std::locale>() const;
template void vformat_to(buffer<char>&, string_view, format_args, locale_ref);

}  // namespace fmt::detail
