#include "platform/gpu.h"

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
namespace {

// "rtx4090" for "NVIDIA GeForce RTX 4090".
std::string gpu_key(std::string_view name) {
  std::string key = lower_case(name);
  for (const char* brand : {"nvidia", "geforce", "tesla"}) key = replace_all(key, brand, "");
  std::erase_if(key, [](char c) { return !is_letter(c) && !is_digit(c); });
  return key;
}

const GpuModel* find_model(const Catalog& catalog, const std::string& key) {
  // A model's own name beats another's alias, so that an overlay can claim it.
  const auto matches = [&](const std::string& name) { return gpu_key(name) == key; };
  const GpuModel* named =
      first_where(catalog.models(), [&](const GpuModel& model) { return matches(model.name); });
  if (named != nullptr) return named;
  return first_where(catalog.models(),
                     [&](const GpuModel& model) { return any_of(model.aliases, matches); });
}

std::vector<Gpu> gpus_of_generation(const Catalog& catalog, const std::string& key) {
  std::vector<Gpu> gpus;
  for (const Architecture& architecture : catalog.architectures()) {
    const bool sold =
        any_of(catalog.models(), [&](const GpuModel& m) { return m.arch == architecture.arch; });
    if (gpu_key(architecture.name) == key && sold && !architecture.tegra)
      gpus.push_back(gpu_of(catalog, architecture.arch));
  }
  return gpus;
}

[[noreturn]] void refuse_gpu(const Catalog& catalog, const std::string& name) {
  std::vector<std::string> names;
  for (const GpuModel& model : catalog.models()) {
    append(names, model.aliases);
    names.push_back(model.name);
  }
  append(names, map_to(catalog.architectures(), &Architecture::name));
  const auto near = closest_spelling(gpu_key(name), map_to(names, gpu_key));
  throw Error(
      "unknown GPU '{}'{} A compute capability such as sm_90 works too; `cuvet gpus` "
      "lists the names.",
      name, near ? fmt::format("; did you mean '{}'?", gpu_key(names[*near])) : ".");
}

std::vector<Gpu> find_gpu(const Catalog& catalog, const std::string& name) {
  if (const auto arch = Arch::parse(lower_case(trim(name)))) {
    // "970" is a GeForce, not compute capability 97.0.
    constexpr int lowest_model_number = 500;
    if (arch->sm < lowest_model_number) return {gpu_of(catalog, arch->plain())};
  }
  const std::string key = gpu_key(name);
  for (const char* series : {"", "rtx", "gtx", "quadro", "jetson"})
    if (const GpuModel* model = find_model(catalog, series + key)) return {gpu_of(catalog, *model)};
  std::vector<Gpu> generation = gpus_of_generation(catalog, replace_all(key, "lovelace", ""));
  if (!generation.empty()) return generation;

  // A laptop part has the capability of its desktop namesake, and none of its figures.
  for (const std::string_view suffix : {"laptopgpu", "laptop"}) {
    if (!key.ends_with(suffix)) continue;
    if (const GpuModel* desktop = find_model(catalog, key.substr(0, key.size() - suffix.size())))
      return {Gpu{desktop->name + " Laptop", desktop->arch, catalog.architecture(desktop->arch),
                  nullptr, desktop->segment}};
  }
  refuse_gpu(catalog, name);
}

}  // namespace

std::string Gpu::label() const {
  return name == to_string(arch) ? name : fmt::format("{} ({})", name, arch);
}

std::optional<int> Gpu::first_driver() const {
  return std::max(architecture != nullptr ? architecture->first_driver : std::nullopt,
                  model != nullptr ? model->first_driver : std::nullopt);
}

std::optional<int> Gpu::last_driver() const {
  return architecture != nullptr ? architecture->last_driver : std::nullopt;
}

Gpu gpu_of(const Catalog& catalog, Arch arch) {
  return {to_string(arch), arch, catalog.architecture(arch)};
}

Gpu gpu_of(const Catalog& catalog, const GpuModel& model) {
  return {model.name, model.arch, catalog.architecture(model.arch), &model, model.segment};
}

Gpu gpu_of(const Catalog& catalog, const std::string& name, Arch arch) {
  const GpuModel* model = find_model(catalog, gpu_key(name));
  Gpu gpu = model != nullptr && model->arch == arch ? gpu_of(catalog, *model)
                                                    : Gpu{name, arch, catalog.architecture(arch)};
  if (contains(name, "GeForce")) gpu.segment = "geforce";
  gpu.reported = true;
  return gpu;
}

std::vector<Gpu> find_gpus(const Catalog& catalog, const std::vector<std::string>& names) {
  std::vector<Gpu> gpus;
  for (const std::string& name : names)
    for (Gpu& gpu : find_gpu(catalog, name)) add_once(gpus, std::move(gpu));
  return gpus;
}

}  // namespace cuvet
