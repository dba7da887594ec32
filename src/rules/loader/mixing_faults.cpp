#include "rules/loader/mixing_faults.h"

#include "base/library_name.h"
#include "base/lists.h"
#include "base/path.h"
#include "base/soname.h"
#include "base/text.h"
#include "rules/loader/rules.h"

namespace cuvet {
namespace {

struct Rivals {
  const Startup* startup;
  size_t first;
  size_t second;
  bool linked;  // Both are in one DT_NEEDED closure.
};

std::string provenance(const Startup& startup, size_t index) {
  const Object& object = startup.object(index);
  return fmt::format("{}: {} by {}, found through {}", located(object.binary()),
                     object.opened ? "opened" : "needed",
                     object.asker ? startup.object(*object.asker).name() : "the program",
                     describe_rule(object.file));
}

void find_rivals(const LiveStep& live, std::vector<Rivals>& all) {
  const Startup& startup = *live.startup;
  const std::vector<size_t>& closure = live.step->load.closure;
  for (const size_t index : closure) {
    const std::string_view name = startup.object(index).name();
    const Component* component = startup.process.system().software().component_of(name);
    if (component == nullptr || component->framework || component->optional ||
        is_bundled_name(name))
      continue;
    for (size_t other = 0; other < index; ++other) {
      const std::string_view other_name = startup.object(other).name();
      const auto loads_it = [&](const Step& step) { return has(step.load.closure, other); };
      // Packages that merely share a process keep to their own handles.
      if (other_name != name && library_stem(other_name) == library_stem(name) &&
          any_of(startup.steps, loads_it))
        all.push_back({&startup, other, index, has(closure, other)});
    }
  }
}

// The file that brought a library in from elsewhere, if the search path is to blame.
const Object* stray_ancestor(const Startup& startup, size_t index) {
  for (std::optional<size_t> at = index; at; at = startup.object(*at).asker) {
    const Object& object = startup.object(*at);
    if (object.file.via == Via::library_path ||
        (object.file.via == Via::cache && object.binary().outside))
      return &object;
  }
  return nullptr;
}

void report_rivals(const Rivals& rivals, Severity severity, Faults& faults) {
  const Startup& startup = *rivals.startup;
  const Object& first = startup.object(rivals.first);
  const Object& second = startup.object(rivals.second);
  Fault& fault = faults.add(rule::mixed_cuda_versions, severity, "majors", [&](Fault& made) {
    made.finding.message =
        fmt::format("One process loads both {} and {}, which belong to different CUDA releases.",
                    first.name(), second.name());
    const Object* strays[] = {stray_ancestor(startup, rivals.second),
                              stray_ancestor(startup, rivals.first)};
    made.finding.fix = "build or install everything for one CUDA version";
    if ((strays[0] == nullptr) != (strays[1] == nullptr))
      made.finding.fix =
          unshadow_advice(strays[strays[0] == nullptr ? 1 : 0]->file) + "; or " + made.finding.fix;
  });
  for (const size_t index : {rivals.first, rivals.second}) {
    constexpr size_t most_lines = 6;
    if (fault.finding.evidence.size() < most_lines)
      add_once(fault.finding.evidence, provenance(startup, index));
    if (const auto asker = startup.object(index).asker)
      fault.blame(startup.object(*asker).binary(), startup);
  }
}

// Whether two files lie in one folder, or are named for one release.
bool are_kin(const Binary& a, const Binary& b) {
  const std::string_view release = soname_suffix(a.real_path);
  return parent_path(a.real_path) == parent_path(b.real_path) ||
         (release == soname_suffix(b.real_path) && contains(release, "."));
}

// The parts of cuDNN share a soname across releases, and work only with their own kin.
void check_same_install(const LiveStep& live, Faults& faults) {
  const Startup& startup = *live.startup;
  const Step& step = *live.step;
  if (step.edge == nullptr || !step.edge->same_install || step.load.closure.empty()) return;
  const Object& part = startup.object(step.load.closure[0]);
  // A bundled front has no parts of its own, and is meant to take those that it finds.
  if (!part.asker || is_bundled_name(startup.object(*part.asker).name())) return;
  const Binary& opener = startup.object(*part.asker).binary();
  if (are_kin(opener, part.binary())) return;
  const Component* component = startup.process.system().software().component_of(part.name());
  faults
      .add(rule::mixed_cuda_versions, Severity::warning,
           component != nullptr ? component->name : opener.path,
           [&](Fault& fault) {
             fault.finding.message = fmt::format(
                 "{} loads its parts from another install, which may be another release.",
                 file_name(opener.path));
             fault.finding.evidence = {provenance(startup, step.load.closure[0])};
             fault.finding.fix = unshadow_advice(part.file);
           })
      .blame(opener, startup);
}

// cuBLAS links cuBLASLt by a soname that all releases of a major version share.
void check_whole(const LiveStep& live, Faults& faults) {
  const Startup& startup = *live.startup;
  const Software& software = startup.process.system().software();
  for (const size_t index : live.step->load.closure) {
    const Object& front = startup.object(index);
    const Component* component =
        index >= live.step->load.first_new ? software.component_of(front.name()) : nullptr;
    if (component == nullptr || !software.packages().supply(component->name).whole) continue;
    for (const size_t part : front.needed) {
      if (software.component_of(startup.object(part).name()) != component ||
          are_kin(front.binary(), startup.object(part).binary()))
        continue;
      const Object* stray = stray_ancestor(startup, part);
      const auto describe = [&](Fault& fault) {
        fault.finding.message = fmt::format(
            "{} takes {} from another install. The parts of {} work only with their own release's.",
            front.name(), startup.object(part).name(), component->name);
        fault.finding.evidence = {provenance(startup, index), provenance(startup, part)};
        fault.finding.fix =
            unshadow_advice((stray != nullptr ? *stray : startup.object(part)).file);
      };
      faults.add(rule::mixed_cuda_versions, Severity::warning, component->name, describe)
          .blame(front.binary(), startup);
    }
  }
}

}  // namespace

void find_mixing_faults(const std::vector<LiveStep>& steps, Faults& faults) {
  std::vector<Rivals> all;
  for (const LiveStep& live : steps) {
    find_rivals(live, all);
    check_same_install(live, faults);
    check_whole(live, faults);
  }
  // All of it comes from one mixed install, so it is one finding.
  sort_by(all, [](const Rivals& rivals) { return !rivals.linked; });
  for (const Rivals& rivals : all)
    report_rivals(rivals, all[0].linked ? Severity::error : Severity::warning, faults);
}

}  // namespace cuvet
