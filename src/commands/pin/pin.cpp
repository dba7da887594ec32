#include "commands/pin/pin.h"

#include <filesystem>

#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"

namespace cuvet {
namespace {

std::vector<std::string> folders_of(const std::vector<LibrarySet>& sets) {
  std::vector<std::string> folders;
  for (const LibrarySet& set : sets) append(folders, set.folders);
  return folders;
}

bool comes_from(const PinnedLibrary& library, const std::string& folder) {
  const auto found = DiskTree().resolve(parent_path(library.path));
  return !library.path.empty() && found && found->path == folder;
}

// Where the program already looks, or could: its site-packages, and the folders of every copy.
std::vector<std::string> own_places(const Trial& trial, const Catalog& catalog) {
  std::vector<std::string> places;
  for (const Install& install : trial.result->installs) append(places, install.sites());
  for (const Install& install : trial.result->installs)
    for (const Startup& startup : install.startups())
      for (const Object& object : startup.process.objects())
        if (is_cuda_library(catalog, object.name()))
          for (const Candidate& copy :
               startup.process.candidates(std::string(object.name()), object.asker))
            if (copy.via != Via::default_folder && !is_within(copy.path, "/lib") &&
                !is_within(copy.path, "/usr/lib"))
              add_once(places, std::string(parent_path(copy.path)));
  return places;
}

class SetChooser {
 public:
  SetChooser(const PinOptions& options, const Catalog& catalog)
      : options_(options), catalog_(catalog) {}

  Pin run() {
    pin_.before = pin_.after = try_program(scan_program(options_.program), options_, catalog_);
    if (pin_.before.libraries.empty())
      throw Error("{} loads no CUDA library, so there is nothing to pin", options_.program);
    pin_.library_path = old_path_ =
        pin_.before.result->installs[0].system().variable("LD_LIBRARY_PATH");
    find_sets();

    for (const LibrarySet& set : pin_.installed) consider({set});
    // cuDNN and TensorRT often live apart from the toolkit.
    if (!pin_.chosen.empty() && best_ > Score{Verdict::jit, 0, 0, 1}) {
      const LibrarySet first = pin_.chosen[0];
      for (const LibrarySet& second : pin_.installed) {
        if (second.name == first.name || (second.cuda.major != 0 && first.cuda.major != 0))
          continue;
        consider({first, second});
      }
    }
    if (!pin_.chosen.empty()) keep_used_folders();
    return std::move(pin_);
  }

 private:
  // The verdict, the faults, the libraries that come from elsewhere, and how many sets it takes.
  using Score = std::tuple<Verdict, size_t, size_t, size_t>;

  void find_sets() {
    std::vector<std::string> places = map_to(options_.places, [](const std::string& place) {
      if (!std::filesystem::is_directory(place)) throw Error("{}: --from takes a folder", place);
      return std::filesystem::absolute(place).string();
    });
    if (places.empty()) {
      places = own_places(pin_.before, catalog_);
      append(places, usual_places());
    }
    pin_.installed = filtered(find_library_sets(places, catalog_), [&](const LibrarySet& set) {
      return set.cuda.major == 0 ||
             (to_string(set.cuda) + ".")
                 .starts_with(options_.cuda.empty() ? "" : options_.cuda + ".");
    });
  }

  Trial try_folders(const std::vector<std::string>& folders) const {
    PinOptions changed = options_;
    changed.variables["LD_LIBRARY_PATH"] = with_folders(folders);
    return try_program(pin_.before.result->inventories, changed, catalog_);
  }

  std::string with_folders(std::vector<std::string> folders) const {
    for (const std::string_view old : split(old_path_, ":")) add_once(folders, std::string(old));
    return joined(folders, ":");
  }

  // Among equals the first wins, and the program's own libraries are found first.
  void consider(const std::vector<LibrarySet>& sets) {
    const std::vector<std::string> folders = folders_of(sets);
    if (any_of(folders, [](const std::string& folder) {
          return folder.find_first_of(":;$") != std::string::npos;
        }))
      return;
    Trial trial = try_folders(folders);
    const size_t strangers =
        filtered(trial.libraries, [&](const auto& entry) {
          return !entry.second.path.empty() && !any_of(folders, [&](const std::string& f) {
            return comes_from(entry.second, f);
          });
        }).size();
    const size_t found = filtered(trial.libraries, [](const auto& entry) {
                           return !entry.second.path.empty();
                         }).size();
    const size_t faults = filtered(trial.result->findings, [](const Finding& f) {
                            return f.severity > Severity::note;
                          }).size();
    const Score score{std::max(trial.verdict, Verdict::runs), faults, strangers, sets.size()};
    if (strangers == found || (!pin_.chosen.empty() && score >= best_)) return;
    best_ = score;
    pin_.chosen = sets;
    pin_.after = std::move(trial);
  }

  void keep_used_folders() {
    pin_.folders = filtered(folders_of(pin_.chosen), [&](const std::string& folder) {
      return any_of(pin_.after.libraries,
                    [&](const auto& entry) { return comes_from(entry.second, folder); });
    });
    pin_.library_path = with_folders(pin_.folders);
    if (pin_.folders != folders_of(pin_.chosen)) pin_.after = try_folders(pin_.folders);
  }

  const PinOptions& options_;
  const Catalog& catalog_;
  std::string old_path_;
  Pin pin_;
  Score best_;
};

}  // namespace

Inventories scan_program(const std::string& program) {
  std::vector<Input> inputs = open_inputs({program}, "", Unpack::named_only);
  if (inputs[0].kind != Input::Kind::host)
    throw Error("{}: pin takes what is installed on this machine", program);
  Inventories scanned = take_inventories(std::move(inputs));
  for (const Binary* binary : all_binaries(scanned))
    if (binary->named && binary->problem) throw Error("{}: {}", program, binary->problem->cause);
  return scanned;
}

Trial try_program(const Inventories& program, const PinOptions& options, const Catalog& catalog) {
  Trial trial{check(program, {options.targets, options.variables}, catalog), Verdict::no_gpu_code};
  for (const TargetResult& target : trial.result->targets)
    trial.verdict = std::max(trial.verdict, target.verdict);
  // With no target there is no verdict, but the loader's faults count all the same.
  if (has(map_to(trial.result->findings, &Finding::severity), Severity::error))
    trial.verdict = std::max(trial.verdict, Verdict::fails);

  for (const Startup& startup : trial.result->installs[0].startups()) {
    for (const Step& step : startup.steps) {
      for (const size_t index : step.load.closure)
        if (const Object& object = startup.object(index);
            is_cuda_library(catalog, object.name()) && object.file.via != Via::path)
          trial.libraries.emplace(
              object.name(),
              PinnedLibrary{object.file.path, object.binary().real_path, step.edge == nullptr});
      for (const Unfound& unfound : step.load.unfound)
        if (is_cuda_library(catalog, unfound.name) && step.edge == nullptr)
          trial.libraries[unfound.name];
    }
  }
  return trial;
}

Pin choose_pin(const PinOptions& options, const Catalog& catalog) {
  return SetChooser(options, catalog).run();
}

}  // namespace cuvet
