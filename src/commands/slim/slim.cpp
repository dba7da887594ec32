#include "commands/slim/slim.h"

#include <filesystem>
#include <mutex>

#include "base/lists.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/prose.h"
#include "commands/slim/folder_copy.h"
#include "commands/slim/rewrite.h"
#include "commands/slim/rules.h"
#include "commands/slim/wheel_writer.h"
#include "coverage/selection.h"
#include "rules/coverage/rules.h"
#include "rules/input/input_findings.h"

namespace cuvet {
namespace {

class Slimmer {
 public:
  Slimmer(const SlimOptions& options, const Catalog& catalog)
      : options_(options), catalog_(catalog) {}

  SlimResult run() {
    // A folder's packages are files like any other here.
    std::vector<Input> inputs = open_inputs({options_.input}, "", Unpack::named_only);
    const Input::Kind kind = inputs[0].kind;
    if (kind != Input::Kind::host && kind != Input::Kind::wheels && inputs[0].damaged.empty())
      throw Error("{}: slim takes a binary, a folder or a wheel; {}", options_.input,
                  kind == Input::Kind::image
                      ? "run it in the build step that installs the libraries, or on the unpacked "
                        "image (`umoci unpack`)"
                      : "unpack this first");
    if (options_.output.empty() && !options_.dry_run && kind == Input::Kind::host)
      for (const FoundFile& file : walk(inputs[0]).files)
        AtomicFile::remove_if_abandoned(file.path);
    inventories_ = take_inventories(std::move(inputs));
    result_.findings = input_findings(inventories_);
    const Inventory& inventory = *inventories_[0];
    const Root& root = inventory.input().roots[0];
    binaries_ = filtered(inventory.binaries(), [](const Binary* b) {
      return !b->contents.fatbins.empty() && !b->outside;
    });
    result_.files.resize(binaries_.size());
    findings_.resize(binaries_.size());

    if (!inventory.input().damaged.empty() || (!root.is_folder && inventory.binaries()[0]->problem))
      return std::move(result_);
    if (options_.policy.workloads) check_workloads(*options_.policy.workloads);
    if (options_.dry_run)
      for_each([&](size_t i) { plan(i); });
    else if (kind == Input::Kind::wheels)
      slim_wheel();
    else if (options_.output.empty())
      slim_in_place(inventory);
    else if (root.is_folder)
      slim_folder(root);
    else
      slim_file(root);
    for (const auto& more : findings_) append(result_.findings, more);
    return std::move(result_);
  }

 private:
  void for_each(const std::function<void(size_t)>& body) const {
    parallel_largest_first(map_to(binaries_, &Binary::size), body);
  }

  void check_workloads(const Workloads& workloads) {
    Finding rebuilt{.rule = &rule::trace_does_not_fit,
                    .message =
                        "The traces ran another build of this, so no module is dropped for "
                        "being unused.",
                    .fix = "trace the workload with these very files"};
    for (const Binary* binary : binaries_)
      if (workloads.saw_another_build(*binary)) rebuilt.paths.push_back(binary->path);
    // Or else a trace of something else would empty every file.
    if (!any_of(binaries_, [&](const Binary* binary) { return workloads.mapped(*binary); }))
      throw Error("the traces loaded {} {}",
                  rebuilt.paths.empty() ? "no GPU code from" : "another build of", options_.input);
    append(result_.findings, workloads.doubts(options_.policy.targets));
    if (!rebuilt.paths.empty()) result_.findings.push_back(std::move(rebuilt));
  }

  void refuse(size_t index, std::string_view cause) {
    SlimmedFile& file = result_.files[index];
    file = {file.path, file.before, file.before};
    findings_[index].push_back({.rule = &rule::layout_not_understood,
                                .paths = {file.path},
                                .message = fmt::format("It was not slimmed: {}.", cause),
                                .fix = "rebuild it for fewer architectures, or leave it as it is"});
  }

  // The new contents, or nothing if the file stays as it is.
  std::optional<Patchwork> plan(size_t index) {
    const Binary& binary = *binaries_[index];
    SlimmedFile& tally = result_.files[index] = {binary.path, binary.size, binary.size};
    try {
      const File file = binary.open();
      const Choice choice = choose_images(binary, file, options_.policy, catalog_);
      tally.unproven = choice.unproven;
      const bool keeps_some = any_of(choice.cuts, [](const Cut& cut) { return !cut.kept.empty(); });
      if (!choice.unserved.empty()) warn_unserved(index, choice, keeps_some);
      if (!any_of(choice.cuts, &Cut::changes) || (!keeps_some && !choice.unserved.empty()))
        return std::nullopt;
      Patchwork contents = rewrite(binary, file, choice);
      tally.after = contents.size();
      tally.zeroed = contents.zeros();
      tally.changed = true;
      for (const Cut& cut : choice.cuts) {
        if (cut.fatbin->role != Fatbin::Role::module) continue;
        tally.modules_before += cut.fatbin->size;
        tally.modules_after += cut.contents.size();
      }
      return contents;
    } catch (const Error& error) {
      refuse(index, error.what());
      return std::nullopt;
    }
  }

  void warn_unserved(size_t index, const Choice& choice, bool keeps_some) {
    const Binary& binary = *binaries_[index];
    const Component* component = catalog_.component_of(binary.path);
    findings_[index].push_back(
        {.rule = &rule::no_kernel_image,
         .severity = binary.named || component == nullptr || !component->optional
                         ? Severity::warning
                         : Severity::note,
         .paths = {binary.path},
         .message = fmt::format("Even before slimming it lacks code for {}.{}",
                                listed(map_to(choice.unserved, &Gpu::label)),
                                keeps_some ? "" : " Nothing would be left, so it stays as it is."),
         .fix = "`cuvet check` says what is missing"});
  }

  // Writes and checks a slimmed file, ready to commit as `path`. Null if it stays as it is.
  std::unique_ptr<AtomicFile> produce(size_t index, const std::string& path) {
    const auto contents = plan(index);
    if (!contents) return nullptr;
    auto out = std::make_unique<AtomicFile>(path);
    try {
      out->write(*contents);
    } catch (const Malformed& error) {
      throw Error("{}: {}", binaries_[index]->path, error.what());
    }
    try {
      verify_rewrite(*binaries_[index], binaries_[index]->open(), out->contents(), options_.policy);
      return out;
    } catch (const Error& error) {
      refuse(index, error.what());
      return nullptr;
    }
  }

  // Where the result goes if the input is one file.
  std::string destination() const {
    namespace fs = std::filesystem;
    const std::string& output = options_.output;
    if (output.empty()) return fs::canonical(options_.input).string();
    if (output.ends_with('/')) make_folders(output);
    std::error_code ignored;  // Writing there will say what is wrong.
    if (!fs::is_directory(output, ignored)) return output;
    std::string path = join_path(output, file_name(options_.input));
    if (fs::weakly_canonical(path, ignored) == fs::canonical(options_.input))
      throw Error("{} is the input itself; use --in-place, or another place", path);
    return path;
  }

  void slim_file(const Root& root) {
    const std::string path = destination();
    auto out = binaries_.empty() ? nullptr : produce(0, path);
    if (!out && !findings_.empty() &&
        has(map_to(findings_[0], &Finding::severity), Severity::error))
      return;
    if (!out) (out = std::make_unique<AtomicFile>(path))->write(Patchwork(File::open(root.path)));
    out->take_attributes_of(root.path);
    out->commit(Durability::when_replacing);
  }

  void slim_folder(const Root& root) {
    FolderCopy copy(root.path, options_.output);
    for_each([&](size_t i) {
      const std::string& source = binaries_[i]->real_path;
      if (const auto out = produce(i, copy.destination_of(source))) {
        out->take_attributes_of(source);
        out->commit();
        copy.mark_done(source);
      }
    });
    copy.finish();
  }

  void slim_in_place(const Inventory& inventory) {
    for_each([&](size_t i) {
      const Binary& binary = *binaries_[i];
      const auto out = produce(i, binary.real_path);
      if (!out) return;
      out->take_attributes_of(binary.real_path);
      out->commit(Durability::when_replacing);
      // Its other hard links within the input follow. Those outside keep the old file.
      for (const std::string& name : binary.names)
        if (const auto node = inventory.tree().node(name);
            name != binary.real_path && node && node->kind == NodeKind::file)
          replace_with_link(name, binary.real_path);
    });
  }

  void slim_wheel() {
    const std::string path = destination();
    std::map<std::string, File> members;
    std::mutex mutex;
    for_each([&](size_t i) {
      const auto out = produce(i, path);  // Never committed: it only lends its space.
      const std::lock_guard lock(mutex);
      if (out) members[binaries_[i]->path.substr(options_.input.size() + 2)] = out->contents();
    });
    if (members.empty() && options_.output.empty()) return;
    AtomicFile out(path);
    write_wheel(File::open(options_.input), members, out);
    out.take_attributes_of(options_.input);
    out.commit(Durability::when_replacing);
  }

  const SlimOptions& options_;
  const Catalog& catalog_;
  Inventories inventories_;
  std::vector<const Binary*> binaries_;
  std::vector<std::vector<Finding>> findings_;  // By binary, so threads need no lock.
  SlimResult result_;
};

}  // namespace

SlimResult slim(const SlimOptions& options, const Catalog& catalog) {
  for (const Target& target : options.policy.targets) {
    if (target.gpu.architecture == nullptr)
      throw Error("{} is unknown to this cuvet, so it cannot tell what that GPU runs",
                  target.gpu.name);
    if (options.policy.recompress &&
        (target.driver_assumed || target.driver.branch < first_driver_with_zstd))
      throw Error("--recompress needs --driver, and only branch {} and later read zstd",
                  first_driver_with_zstd);
  }
  try {
    return Slimmer(options, catalog).run();
  } catch (const Malformed& error) {  // Damage that the scan did not meet.
    throw Error("{}: {}", options.input, error.what());
  }
}

}  // namespace cuvet
