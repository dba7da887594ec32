// The out-of-line parts of fmt and toml++. See dependencies.cmake.

#define TOML_IMPLEMENTATION
#define TOML_MAX_NESTED_VALUES 16
// toml++ 3.3 asserts things about its input, such as that a key follows "[", which it goes on to
// check properly. NDEBUG would turn them into assumptions.
#define TOML_ASSERT(holds) static_assert(true)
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
