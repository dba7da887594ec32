#include "commands/inspect/inspect.h"

#include <map>

#include "base/lists.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/path.h"
#include "binary/gpu/unpack.h"
#include "coverage/selection.h"
#include "rules/input/input_findings.h"

namespace cuvet {
namespace {

struct Extraction {
  const Image* image;
  std::string path;
};

bool is_wanted(const Fatbin& fatbin, const Image& image, const InspectOptions& options) {
  const auto runs_on = [&](const Target& target) {
    return select_image(fatbin.images, target).runs(image);
  };
  return image.readable() && image.kind == options.kind.value_or(image.kind) &&
         (options.archs.empty() || options.archs.contains(image.arch)) &&
         (options.targets.empty() || any_of(options.targets, runs_on));
}

// Images are numbered by kind, modules first, as cuobjdump numbers them.
std::vector<Extraction> plan_extraction(const Binary& binary, const std::string& stem,
                                        const InspectOptions& options) {
  auto fatbins = map_to(binary.contents.fatbins, [](const Fatbin& fatbin) { return &fatbin; });
  sort_by(fatbins, &Fatbin::role);
  std::map<ImageKind, int> numbers;
  std::vector<Extraction> plan;
  for (const Fatbin* fatbin : fatbins) {
    for (const Image& image : fatbin->images) {
      const int number = ++numbers[image.kind];
      if (!is_wanted(*fatbin, image, options)) continue;
      const auto name = fmt::format("{}.{}.{}.{}", stem, number, image.arch, to_string(image.kind));
      plan.push_back({&image, join_path(options.extract_to, name)});
    }
  }
  return plan;
}

void extract(const Binary& binary, const std::vector<Extraction>& plan, InspectResult& result) {
  const File file = binary.open();
  std::vector<std::optional<std::string>> damage(plan.size());
  parallel_for(plan.size(), [&](size_t i) {
    thread_local Unpacker unpacker;
    try {
      const Bytes bytes = unpacker.unpack(file, *plan[i].image);
      AtomicFile out(plan[i].path);
      out.write(bytes.view());
      out.commit();
    } catch (const Malformed& error) {
      damage[i] = error.what();
    }
  });
  for (size_t i = 0; i < plan.size(); ++i)
    if (!damage[i]) result.extracted.push_back(plan[i].path);
  if (const auto* first = first_where(damage, [](const auto& cause) { return cause.has_value(); }))
    result.findings.push_back(problem_finding(binary.path, {Problem::Kind::damaged, **first}));
}

void extract_all(InspectResult& result) {
  make_folders(result.options.extract_to);
  std::map<std::string, int> uses;
  for (const Binary* binary : all_binaries(result.inventories)) {
    if (binary->contents.fatbins.empty()) continue;
    const std::string_view name = file_name(binary->path);
    std::string stem(name.substr(0, name.rfind('.')));
    while (++uses[stem] > 1) stem += fmt::format("~{}", uses[stem]);
    extract(*binary, plan_extraction(*binary, stem, result.options), result);
  }
}

}  // namespace

std::shared_ptr<const InspectResult> inspect(Inventories inventories, InspectOptions options) {
  const auto result =
      std::make_shared<InspectResult>(InspectResult{std::move(options), std::move(inventories)});
  result->findings = input_findings(result->inventories);
  if (!result->options.extract_to.empty()) extract_all(*result);
  return result;
}

}  // namespace cuvet
