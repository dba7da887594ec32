#include "base/lists.h"
#include "base/text.h"
#include "rules/packages/install_commands.h"
#include "rules/packages/package_faults.h"
#include "rules/packages/rules.h"

namespace cuvet {
namespace {

// A patch release more or less changes no interface.
bool differs_in_minor(const Requirement& requirement, const PackageVersion& version) {
  return any_of(requirement.bounds, [&](const Specifier& bound) {
    const auto limit = PackageVersion::parse(replace_all(bound.operand, ".*", ""));
    return !bound.admits(version) && bound.relation != "!=" &&
           (bound.relation == "<" || limit->part(0) != version.part(0) ||
            limit->part(1) != version.part(1));
  });
}

bool is_too_old(const Demand& demand, const InstalledPackage& package) {
  const PackageVersion version = *PackageVersion::parse(package.version);
  return any_of(demand.requirement->bounds,
                [&](const Specifier& b) { return b.wants_newer_than(version); });
}

// A companion follows its framework, if that is newer or others pin it as it is.
void advise_on_pin(Finding& finding, const Demand& demand, const GpuPackage& asked,
                   bool is_companion) {
  const Environment& environment = asked.environment();
  const InstalledPackage& installed = *asked.installed;
  const bool is_held = any_of(environment.demands_on(installed.name), [&](const Demand& other) {
    return other.in_force && is_exact(*other.requirement) &&
           other.requirement->admits(installed.version);
  });
  if (is_companion && (is_held || (!is_too_old(demand, installed) &&
                                   exact_pin_on(environment, *demand.by) == nullptr))) {
    finding.fix =
        fmt::format("install the {} that goes with {}", demand.by->name, installed.label());
    finding.commands = {
        install_command(installed, {demand.by->name, as_installed(installed)}, "--upgrade")};
  } else {
    finding.fix = fmt::format("install the {} that is required", installed.name);
    finding.commands = {
        install_command(installed, {within_pins(environment, installed.name, demand.by)})};
  }
}

class PinJudge {
 public:
  PinJudge(const Install& install, const std::set<const Binary*>& reached, Faults& faults)
      : install_(install),
        software_(install.system().software()),
        reached_(reached),
        faults_(faults) {}

  void run() {
    std::set<const InstalledPackage*> explained;
    for (const Fault& fault : faults_.all()) explained.insert(fault.culprit);
    for (const GpuPackage& package : install_.gpu_packages()) {
      if (package.modules == nullptr) continue;
      judge_pair(package);
      if (explained.contains(package.installed) || !is_in_use(package)) continue;
      for (const Demand& demand : package.environment().demands_on(package.name()))
        if (const GpuPackage* asker = speaker_for(demand, package); asker != nullptr)
          judge(demand, *asker, package);
    }
  }

 private:
  bool is_in_use(const GpuPackage& package) const {
    return package.kind == GpuPackage::Kind::own_work ||
           (package.kind == GpuPackage::Kind::library &&
            any_of(package.binaries,
                   [&](const auto& file) { return reached_.contains(file.second); }));
  }

  // The GPU package that suffers. A toolkit's metapackage speaks for the one that requires it.
  const GpuPackage* speaker_for(const Demand& demand, const GpuPackage& asked) const {
    if (is_conda(*demand.by) || demand.requirement->admits(asked.installed->version))
      return nullptr;
    const Environment& environment = asked.environment();
    // A library that is installed answers to an extra, unless another extra would have it.
    if (!demand.in_force && (asked.kind != GpuPackage::Kind::library ||
                             software_.is("toolkit_package", demand.by->name) ||
                             any_of(environment.demands_on(asked.name()), [&](const Demand& other) {
                               return other.by == demand.by &&
                                      other.requirement->admits(asked.installed->version);
                             })))
      return nullptr;
    return first_where(install_.gpu_packages(), [&](const GpuPackage& package) {
      if (package.kind != GpuPackage::Kind::own_work) return false;
      if (package.installed == demand.by) return demand.in_force || package.framework != nullptr;
      return software_.is("toolkit_package", demand.by->name) && package.framework != nullptr &&
             environment.closure_of(*package.installed).contains(demand.by);
    });
  }

  void judge(const Demand& demand, const GpuPackage& asker, const GpuPackage& asked) {
    const InstalledPackage& installed = *asked.installed;
    const PackageVersion version = *PackageVersion::parse(installed.version);
    const Component* component = first_where(software_.components(), [&](const Component& c) {
      return matches_any(c.packages, installed.name);
    });
    const bool tied =
        asked.framework != nullptr && any_of(asker.binaries, [&](const auto& file) {
          return any_of(file.second->contents.linkage.needed, [&](const std::string& name) {
            return software_.component_of(name) == asked.framework;
          });
        });
    const bool exact = is_exact(*demand.requirement);
    const bool differs = differs_in_minor(*demand.requirement, version) &&
                         (component == nullptr || !component->optional);
    const bool too_old = differs && is_too_old(demand, installed);
    const bool refused = too_old && component != nullptr && asker.framework != nullptr &&
                         software_.packages().supply(component->name).refuse_old;
    // An exact version under an extra is only the one that was tested. A framework that pins
    // another, as PyTorch does Triton, uses its inner parts.
    const bool matters =
        (too_old && (demand.in_force || !exact)) ||
        (differs && (tied || (exact && asker.framework != nullptr && asked.framework != nullptr)));
    const Severity severity = refused   ? Severity::error
                              : matters ? Severity::warning
                                        : Severity::note;
    faults_.add(rule::broken_pin, severity, installed.info + (tied ? asker.name() : ""),
                [&](Fault& fault) {
                  Finding& finding = fault.finding;
                  fault.package = &asker;
                  finding.paths = {install_.input().show(installed.info)};
                  finding.message =
                      fmt::format("{} requires {}, and {} is installed.", asker.installed->label(),
                                  demand.requirement->text(), installed.version);
                  if (refused)
                    finding.message += fmt::format(" {} refuses an older {} than it was built for.",
                                                   asker.framework->name, component->name);
                  if (tied) finding.message += " Its compiled code was built for that release.";
                  advise_on_pin(finding, demand, asked, tied);
                });
  }

  void judge_pair(const GpuPackage& package) {
    const InstalledPackage& own = *package.installed;
    const KnownPackage& known = software_.packages().package(own.name);
    const InstalledPackage* partner = package.environment().find(known.same_version);
    if (partner == nullptr || has(known.but_for, partner->version)) return;
    const auto mine = PackageVersion::parse(own.version);
    const auto theirs = PackageVersion::parse(partner->version);
    if (!mine || !theirs || mine->release == theirs->release) return;
    faults_.add(rule::broken_pin, Severity::warning, own.info, [&](Fault& fault) {
      fault.package = &package;
      fault.finding.paths = {install_.input().show(own.info)};
      fault.finding.message =
          fmt::format("{} and {} must be of one version. The kernels of the first are not used.",
                      own.label(), partner->label());
      fault.finding.fix = "install both at one version";
      fault.finding.commands = {
          install_command(own, {own.name + "==" + partner->version, as_installed(*partner)})};
    });
  }

  const Install& install_;
  const Software& software_;
  const std::set<const Binary*>& reached_;
  Faults& faults_;
};

}  // namespace

void explain_by_pin(Fault& fault, const Install& install, const Binary& importer,
                    const Binary& library) {
  const GpuPackage* asked = install.package_holding(library);
  const GpuPackage* asker = install.package_holding(importer);
  if (asked == nullptr || asked == asker) return;
  if (const auto* claims = lookup(asked->environment().claims(), library.real_path);
      claims != nullptr && claims->size() > 1) {
    fault.finding.fix = fmt::format(
        "{} and {} both write that file: uninstall both, and install the one that is required",
        (*claims)[0].first->name, (*claims)[1].first->name);
    return;
  }
  const Demand* broken = nullptr;
  for (const Demand& demand : asked->environment().demands_on(asked->name())) {
    const bool is_askers = asker != nullptr && demand.by == asker->installed;
    if (demand.in_force && !is_conda(*demand.by) &&
        !demand.requirement->admits(asked->installed->version) &&
        (is_askers || (broken == nullptr && asked->framework == nullptr)))
      broken = &demand;
  }
  if (broken == nullptr) return;
  fault.culprit = asked->installed;
  fault.finding.evidence.push_back(fmt::format("{} requires {}, and {} is installed",
                                               broken->by->label(), broken->requirement->text(),
                                               asked->installed->version));
  advise_on_pin(fault.finding, *broken, *asked, asked->framework != nullptr);
}

void find_broken_pins(const Install& install, const std::set<const Binary*>& reached,
                      Faults& faults) {
  PinJudge(install, reached, faults).run();
}

}  // namespace cuvet
