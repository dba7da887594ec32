#include "rules/packages/install_commands.h"

#include "base/encoding.h"
#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"
#include "python/tokens.h"

namespace cuvet {
namespace {

// A name from an input must not pass for a flag.
std::string as_argument(const std::string& word) {
  return shell_quote(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

std::string pip_of(const InstalledPackage& like) {
  return like.installer == InstalledPackage::Installer::uv ? "uv pip" : "pip";
}

}  // namespace

bool is_conda(const InstalledPackage& package) {
  return package.installer == InstalledPackage::Installer::conda;
}

std::string install_command(const InstalledPackage& like,
                            const std::vector<std::string>& requirements, std::string_view flags) {
  return fmt::format("{} install {}{}{}", is_conda(like) ? "conda" : pip_of(like),
                     joined(map_to(requirements, as_argument), " "), flags.empty() ? "" : " ",
                     flags);
}

std::string uninstall_command(const std::vector<const InstalledPackage*>& packages) {
  const std::string pip = pip_of(*packages[0]);
  const auto name_of = [](const InstalledPackage* package) { return as_argument(package->name); };
  return fmt::format("{} uninstall {}{}", pip, pip == "pip" ? "-y " : "",
                     joined(map_to(packages, name_of), " "));
}

std::string reinstall_command(const InstalledPackage& package) {
  return install_command(package, {as_installed(package)}, "--force-reinstall --no-deps");
}

std::string as_installed(const InstalledPackage& package) {
  return fmt::format("{}=={}", is_conda(package) ? package.conda_name : package.name,
                     package.version.substr(0, package.version.find('+')));
}

std::string within_pins(const Environment& environment, const std::string& name,
                        const InstalledPackage* asker) {
  Requirement all{name};
  const std::vector<Demand>& demands = environment.demands_on(name);
  const auto is_askers = [&](const Demand& demand) { return demand.by == asker; };
  const Demand* own = first_where(demands, is_askers);
  for (const Demand& demand : demands)
    if (demand.in_force || &demand == own)
      for (const Specifier& bound : demand.requirement->bounds) add_once(all.bounds, bound);
  const auto is_exact = [](const Specifier& bound) { return bound.relation == "=="; };
  if (const Specifier* exact = first_where(all.bounds, is_exact)) all.bounds = {*exact};
  return all.text();
}

bool is_exact(const Requirement& requirement) {
  return any_of(requirement.bounds, [](const Specifier& bound) {
    return bound.relation == "==" || bound.relation == "~=";
  });
}

const Demand* exact_pin_on(const Environment& environment, const InstalledPackage& package) {
  const auto pins = [](const Demand& d) { return d.in_force && is_exact(*d.requirement); };
  // Of several, the one that nothing requires in turn is the one that the user chose.
  std::vector<const Demand*> all;
  for (const Demand& demand : environment.demands_on(package.name))
    if (pins(demand)) all.push_back(&demand);
  sort_by(all, [&](const Demand* demand) {
    return any_of(environment.demands_on(demand->by->name), pins);
  });
  return all.empty() ? nullptr : all[0];
}

std::string build_label(Version cuda) { return fmt::format("cu{}{}", cuda.major, cuda.minor); }

std::string index_flag(const KnownPackage& known, Version cuda) {
  if (known.index.empty()) return "";
  return "--index-url " + shell_quote(replace_all(known.index, "{build}", build_label(cuda)));
}

std::optional<Version> cuda_of_pytorch(const GpuPackage& beside, const Tree& tree) {
  const PythonModule* module = beside.modules->find("torch.version");
  const std::string text = module != nullptr ? tree.text_of(module->path).value_or("") : "";
  LogicalLine line;
  for (LogicalLines lines(text); lines.next(line);)
    if (line.tokens[0].is("cuda")) return Version::parse(line.tokens.back().text);
  return std::nullopt;
}

std::string library_path_command(const std::vector<std::string>& folders) {
  return fmt::format("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                     shell_quote(joined(folders, ":")));
}

}  // namespace cuvet
