#include "commands/check/package_report.h"

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "commands/check/install_report.h"
#include "rules/coverage/fixes.h"
#include "text/json.h"

namespace cuvet {
namespace {

bool lacks_code(const Case& one) {
  return any_of(one.coverage.gaps,
                [](const Outcome& gap) { return gap.selection.image == nullptr; });
}

class PackageRows {
 public:
  explicit PackageRows(const CheckResult& result) : result_(result) {}

  void add_to(Report& report) {
    std::vector<JudgedPackage> rows = filtered(result_.packages, [](const JudgedPackage& judged) {
      return judged.package->kind != GpuPackage::Kind::library &&
             (judged.package->kind != GpuPackage::Kind::user ||
              (judged.worst() != Verdict::no_gpu_code &&
               judged.package->remove == GpuPackage::Remove::none));
    });
    sort_by(rows, [](const JudgedPackage& row) {
      return std::tuple(row.package->remove != GpuPackage::Remove::none,
                        row.package->framework == nullptr, row.package->name());
    });
    Table table{.columns = {{}, {}, {}}};
    std::vector<std::string> quiet;
    for (const JudgedPackage& row : rows) {
      const GpuPackage& package = *row.package;
      const std::vector<std::string> remarks = remarks_on(row);
      const bool is_quiet = package.remove != GpuPackage::Remove::none &&
                            package.framework == nullptr && remarks.empty() &&
                            (row.worst() <= Verdict::jit || needs_only_driver(row));
      if (is_quiet && !result_.options.all_notes) {
        quiet.push_back(package.name());
        continue;
      }
      std::vector<std::string> parts = outcome_of(row);
      append(parts, remarks);
      table.rows.push_back(
          {{package.name(), Tone::strong},
           package.installed->version,
           {joined(parts, "; "),
            row.worst() > Verdict::jit ? verdict_cell(row.worst()).tone : Tone::plain}});
    }
    report.blocks.emplace_back(std::move(table));
    if (!quiet.empty())
      report.blocks.emplace_back(Paragraph{
          .text = fmt::format("No fault of their own: {}.", listed(quiet, quiet.size()))});
  }

 private:
  bool is_judged(size_t target) const {
    return result_.targets[target].verdict != Verdict::unsupported;
  }

  bool needs_only_driver(const JudgedPackage& row) const {
    return all_of(row.verdicts, [](const PackageVerdict& one) {
      return one.verdict <= Verdict::jit || one.verdict == Verdict::unsupported ||
             one.imported != nullptr ||
             (one.failing != nullptr && one.failing->coverage.runtime_too_new);
    });
  }

  // "", " on T4", " with driver 570", " on H100 and RTX 5090 with driver 580"
  std::string where(const std::vector<size_t>& hit, bool with_drivers) const {
    const std::vector<Target>& targets = result_.options.targets;
    std::vector<std::string> gpus;
    std::vector<std::string> drivers;
    for (const size_t i : hit) {
      add_once(gpus, targets[i].gpu.name);
      add_once(drivers, targets[i].driver.name);
    }
    bool other_gpus = false;
    bool other_drivers = false;
    for (size_t i = 0; i < targets.size(); ++i) {
      if (!is_judged(i) || has(hit, i)) continue;
      other_gpus |= !has(gpus, targets[i].gpu.name);
      other_drivers |= has(gpus, targets[i].gpu.name);
    }
    return (other_gpus ? " on " + listed(gpus, 3) : "") +
           (other_drivers && with_drivers ? " with driver " + listed(drivers, 3, "or") : "");
  }

  std::vector<std::string> outcome_of(const JudgedPackage& row) {
    // Targets with one verdict for one cause make one phrase.
    using Key = std::tuple<Verdict, int, std::string>;
    std::map<Key, std::vector<size_t>, std::greater<>> groups;
    for (size_t i = 0; i < row.verdicts.size(); ++i) {
      const PackageVerdict& one = row.verdicts[i];
      if (!is_judged(i) || one.verdict <= Verdict::runs) continue;
      const bool is_own = one.failing != nullptr && one.imported == nullptr;
      const int driver = is_own ? driver_needed(*one.failing, *result_.catalog) : 0;
      const std::string cause = driver != 0               ? ""
                                : one.imported != nullptr ? "through " + one.imported->name()
                                : one.cause != nullptr    ? std::string(one.cause->id)
                                : is_own && lacks_code(*one.failing) ? "no code"
                                                                     : "";
      groups[{one.verdict, driver, one.verdict == Verdict::jit ? "" : cause}].push_back(i);
    }
    std::vector<std::string> phrases;
    for (const auto& [key, hit] : groups) {
      const auto& [verdict, driver, cause] = key;
      if (driver != 0 && drivers_named_.insert(driver).second)
        phrases.push_back(fmt::format("needs driver {}{}", driver, where(hit, false)));
      else
        phrases.push_back(fmt::format("{}{}{}", to_string(verdict), where(hit, true),
                                      cause.empty() ? "" : " (" + cause + ")"));
    }
    if (row.package->kind == GpuPackage::Kind::cpu_build)
      phrases = {phrases.empty() ? "a CPU build"
                                 : fmt::format("{}: a CPU build", to_string(row.worst()))};
    if (phrases.empty()) phrases.push_back("runs" + libraries_of(row));
    return phrases;
  }

  // ", with CUDA 13.0, cuDNN 9.24 and NCCL 2.30"
  std::string libraries_of(const JudgedPackage& row) const {
    if (row.package->framework == nullptr || !row.package->holds_kernels()) return "";
    const Install& install = result_.installs[row.input];
    std::map<std::string, std::string> versions;
    for (const Startup& startup : install.startups()) {
      if (startup.entry.package != row.package || startup.borrowed) continue;
      for (const Step& step : startup.steps)
        for (const size_t index : step.load.closure)
          if (const Component* component =
                  vendor_component(install.system().software(), startup.object(index).name()))
            versions.emplace(component->name,
                             version_of(*component, &startup.object(index).binary(), install));
    }
    std::vector<std::string> named;
    for (const std::string name : {"CUDA runtime", "cuDNN", "NCCL"})
      if (const auto version =
              versions.contains(name) ? Version::parse_prefix(versions[name]) : std::nullopt)
        named.push_back(fmt::format("{} {}", name.substr(0, name.find(' ')),
                                    contains(versions[name], ".")
                                        ? to_string(Version{version->major, version->minor})
                                        : versions[name]));
    return named.empty() ? "" : ", with " + listed(named);
  }

  std::vector<std::string> remarks_on(const JudgedPackage& row) const {
    std::vector<std::string> remarks;
    std::set<const Binary*> elsewhere;
    for (const TargetResult& target : result_.targets)
      for (const auto& [binary, excuse] : target.standings[row.input].excuses)
        if (excuse.kind == Excuse::Kind::other_gpus && row.package->owns(*binary))
          elsewhere.insert(binary);
    if (!elsewhere.empty())
      remarks.push_back(counted(elsewhere.size(), "module is", "modules are") + " for other GPUs");
    for (const Compilation& compilation : result_.assessments[row.input].compilations())
      if (const std::string with = compilation.compiler(); compilation.package == row.package)
        remarks.push_back(fmt::format("{} at run time{}",
                                      compilation.needed ? "compiles" : "can compile",
                                      with.empty() ? "" : " with " + with));
    if (result_.catalog->software().packages().package(row.package->name()).downloads)
      remarks.emplace_back("downloads are not judged");
    return remarks;
  }

  const CheckResult& result_;
  std::set<int> drivers_named_;
};

}  // namespace

bool has_package_rows(const CheckResult& result) {
  return any_of(result.packages, [](const JudgedPackage& judged) {
    const GpuPackage& package = *judged.package;
    return package.installed->installer != InstalledPackage::Installer::none &&
           package.kind != GpuPackage::Kind::library;
  });
}

void add_package_blocks(const CheckResult& result, Report& report) {
  PackageRows(result).add_to(report);
}

void add_package_json(const CheckResult& result, Json& json) {
  json["packages"] = map_to(result.packages, [](const JudgedPackage& judged) {
    constexpr std::string_view kinds[] = {"gpu", "cpu-build", "user", "library"};
    const InstalledPackage& installed = *judged.package->installed;
    return Json{{"name", installed.name},
                {"version", installed.version.empty() ? Json() : Json(installed.version)},
                {"kind", kinds[static_cast<int>(judged.package->kind)]},
                {"tags", installed.tags},
                {"verdicts", map_to(judged.verdicts, [](const PackageVerdict& one) {
                   return to_string(one.verdict);
                 })}};
  });
  Json& not_judged = json["not_judged"] = Json::array();
  for (const Assessment& assessment : result.assessments)
    for (const NotJudged& part : assessment.not_judged())
      not_judged.push_back({{"package", part.package}, {"what", part.what}});
}

}  // namespace cuvet
