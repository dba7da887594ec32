#include "platform/container_requirement.h"

#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
namespace {

// The brands that NVML may report for the GPU; empty if it could be any.
std::vector<std::string> brands_of(const Gpu& gpu) {
  const std::string& segment = gpu.segment;
  if (segment == "geforce") return {"geforce", "geforcertx", "titan", "titanrtx"};
  if (segment == "data-centre") return {"tesla", "nvidia"};
  if (segment == "workstation") return {"quadro", "quadrortx", "nvidiartx", "nvidia"};
  return {};
}

bool holds(std::string_view condition, const Target& target) {
  const size_t at = std::min(condition.find_first_of("<>=!"), condition.size());
  const size_t end = std::min(condition.find_first_not_of("<>=!", at), condition.size());
  const std::string_view subject = condition.substr(0, at);
  const std::string_view relation = condition.substr(at, end - at);
  const std::string_view value = condition.substr(end);

  if (subject == "brand") {
    const std::vector<std::string> brands = brands_of(target.gpu);
    return brands.empty() || relation != "=" || has(brands, value);
  }
  const auto wanted = Version::parse(value);
  if (!wanted || (subject != "cuda" && subject != "driver" && subject != "arch")) return true;
  if (subject == "cuda" && target.driver.beyond_catalog) return true;
  const Version actual = subject == "cuda" ? target.driver.cuda
                         : subject == "driver"
                             ? target.driver.version
                             : Version{target.gpu.arch.major(), target.gpu.arch.minor()};
  if (relation == "!=") return actual != *wanted;
  return contains(relation, actual < *wanted ? "<" : actual > *wanted ? ">" : "=");
}

}  // namespace

bool meets_requirement(std::string_view requirement, const Target& target) {
  const std::string lower = lower_case(requirement);
  const auto alternatives = split(lower, " ");
  return alternatives.empty() || any_of(alternatives, [&](std::string_view alternative) {
           return all_of(split(alternative, ","),
                         [&](std::string_view condition) { return holds(condition, target); });
         });
}

Variables container_requirements(const Variables& variables) {
  const auto value = [&](std::string_view name) {
    const std::string* found = lookup(variables, name);
    return found != nullptr ? *found : "";
  };
  constexpr std::string_view truths[] = {"1", "t", "T", "true", "True", "TRUE"};  // Go's.
  if (has(truths, value("NVIDIA_DISABLE_REQUIRE"))) return {};
  Variables requirements;
  for (const auto& [name, text] : variables)
    if (name.starts_with("NVIDIA_REQUIRE_") && !name.starts_with("NVIDIA_REQUIRE_JETPACK"))
      requirements[name] = text;
  if (const auto cuda = Version::parse_prefix(value("CUDA_VERSION"));
      cuda && value("NVIDIA_REQUIRE_CUDA").empty())
    requirements["CUDA_VERSION"] = fmt::format("cuda>={}.{}", cuda->major, cuda->minor);
  return requirements;
}

}  // namespace cuvet
