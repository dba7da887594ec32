#include "platform/container_requirement.h"

#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
namespace {

// The brands that NVML may report for the GPU; empty if it could be any.
std::vector<std::string> brands_of(const Gpu& gpu) {
  const std::string segment = gpu.model != nullptr ? gpu.model->segment : "";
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

}  // namespace cuvet
