#include "commands/trace/mapped_files.h"

#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "loader/startup.h"
#include "rules/coverage/fixes.h"

namespace cuvet {
namespace {

constexpr uint64_t most_debug_info_for_lines = 128 * mib;
constexpr size_t most_callers = 4;

bool is_runtime_call(std::string_view name) {
  return consume(name, "cuda") && !name.empty() && name[0] >= 'A' && name[0] <= 'Z';
}

// The runtime's functions, and the stubs that nvcc writes around a launch.
bool is_runtime_code(const TracedCaller& caller) {
  const std::string_view name = caller.function;
  return file_name(caller.file).starts_with("libcudart") || is_runtime_call(name) ||
         name.starts_with("__cuda") || name.starts_with("libcudart_static") ||
         contains(name, "__device_stub_");
}

std::string_view library_name(const Binary& binary) {
  const std::string& soname = binary.contents.linkage.soname;
  return soname.empty() ? file_name(binary.path) : soname;
}

bool can_be_mapped(const Binary& binary) {
  const Format format = binary.contents.format;
  return format == Format::executable || format == Format::shared_library;
}

// A journal can name anything, and merely opening a device may act on it.
bool is_file_on_disk(const std::string& path) {
  return path.starts_with('/') && DiskTree().is_file(path);
}

// The indexes of the modules that lie at any of the addresses.
std::vector<uint32_t> modules_at(const Binary& file, const std::set<uint64_t>& addresses) {
  if (addresses.empty()) return {};
  const std::vector<const Fatbin*> modules = registered_modules(file.contents);
  std::set<uint64_t> offsets;
  try {
    const Elf elf(file.open());
    for (const uint64_t address : addresses)
      for (const Elf64_Phdr& segment : elf.segments())
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
          offsets.insert(address - segment.p_vaddr + segment.p_offset);
  } catch (const Error&) {
    // It may have been any of them, and `slim --used` empties what is not listed.
    for (const Fatbin* module : modules) offsets.insert(module->offset);
  }
  std::vector<uint32_t> indexes;
  for (uint32_t i = 0; i < modules.size(); ++i)
    if (const auto at = offsets.lower_bound(modules[i]->offset);
        at != offsets.end() && *at - modules[i]->offset < modules[i]->size)
      indexes.push_back(i);
  return indexes;
}

}  // namespace

MappedFiles::MappedFiles(const std::vector<const JournalFile*>& journals, const Catalog& catalog)
    : catalog_(catalog) {
  Input input{.tree = std::make_shared<DiskTree>()};
  std::set<std::string> paths;
  for (const JournalFile* journal : journals)
    for (const journal::Ref object : journal->refs<journal::Object>())
      paths.insert(journal->path_of(object));
  // The driver's libraries hold GPU code of their own, which is nobody's business.
  for (const std::string& path : paths)
    if (!catalog.software().is("driver_library", file_name(path)) &&
        !file_name(path).starts_with("libcuda.so") && is_file_on_disk(path))
      input.roots.push_back({path, path, path});
  inventory_ = std::make_unique<Inventory>(std::move(input), ScanOptions{});
  name_callers(journals);
}

const Binary* MappedFiles::binary(const std::string& path) const {
  const Binary* found = path.starts_with('/') ? inventory_->find(path) : nullptr;
  return found != nullptr && !found->problem ? found : nullptr;
}

void MappedFiles::name_callers(const std::vector<const JournalFile*>& journals) {
  std::map<std::string, std::set<uint64_t>> calls;
  for (const JournalFile* journal : journals)
    for (const journal::Ref stack : journal->refs<journal::Stack>())
      for (const journal::Place& frame : journal->frames(stack))
        calls[journal->path_of(frame.object)].insert(frame.address - 1);
  for (const auto& [path, addresses] : calls) {
    if (!is_file_on_disk(path)) continue;
    try {
      names_[path] = name_code(Elf(File::open(path)), addresses, most_debug_info_for_lines);
    } catch (const Error&) {
      // The file's name will do.
    }
  }
}

TracedSite MappedFiles::site(const JournalFile& journal, const journal::Site& where) const {
  TracedSite site{journal.text(where.call)};
  std::vector<TracedCaller>& callers = site.callers;
  for (const journal::Place& frame : journal.frames(where.stack)) {
    TracedCaller caller{journal.path_of(frame.object)};
    if (const auto* names = lookup(names_, caller.file)) {
      const CodeName& name = names->at(frame.address - 1);
      const std::string function = short_name(name.function);
      caller = {caller.file, function.substr(0, function.find("::{lambda")), name.source,
                name.line};
    }
    if (is_runtime_code(caller)) {
      if (std::string_view name = caller.function;
          consume(name, "__"), site.call.empty() && is_runtime_call(name))
        site.call = name.substr(0, name.find('_'));
      callers.clear();
    } else if (callers.empty() || caller != callers.back()) {
      callers.push_back(std::move(caller));
    }
  }
  callers.resize(std::min(callers.size(), most_callers));
  return site;
}

void MappedFiles::mark_used(const std::string& path, uint64_t address) {
  used_[path].insert(address);
}

std::vector<TracedFile> MappedFiles::files() const {
  std::vector<TracedFile> files;
  for (const Binary* file : inventory_->binaries()) {
    const Contents& contents = file->contents;
    const std::vector<const Fatbin*> modules = registered_modules(contents);
    if (file->problem || modules.empty()) continue;
    TracedFile traced{.path = file->path,
                      .soname = contents.linkage.soname,
                      .layout = module_layout(contents),
                      .modules = static_cast<uint32_t>(modules.size()),
                      .toolkit = toolkit_of(*file, catalog_).value_or(Version{}),
                      .slim_record = contents.slimmed ? to_string(*contents.slimmed) : ""};
    std::set<uint64_t> addresses;
    for (const std::string& name : file->names)
      if (const auto* used = lookup(used_, name)) addresses.insert(used->begin(), used->end());
    traced.used = modules_at(*file, addresses);
    files.push_back(std::move(traced));
  }
  return files;
}

// What the program opened with dlopen is an entry point, as it would be for `check`.
std::vector<TracedLibrary> MappedFiles::libraries(const JournalFile& journal,
                                                  Variables variables) const {
  for (const char* name : {"LD_LIBRARY_PATH", "LD_PRELOAD"}) variables.emplace(name, "");
  const System system(*inventory_, std::move(variables), catalog_.software());
  const auto is_cuda_library = [&](const Binary& file) {
    const Component* component = catalog_.component_of(library_name(file));
    return component != nullptr && !component->framework &&
           component->name != "CUPTI";  // Ours, maybe.
  };

  std::vector<const Binary*> mapped;
  for (const journal::Ref object : journal.refs<journal::Object>())
    if (const std::string path = journal.path_of(object); inventory_->input().contains(path))
      if (const Binary* file = binary(path); file != nullptr && can_be_mapped(*file))
        mapped.push_back(file);

  std::map<std::string, Candidate, std::less<>> predicted;
  for (const Binary* file : mapped) {
    if (is_cuda_library(*file) || predicted.contains(library_name(*file))) continue;
    const Startup launched = startup(system, entry_at(system, *file, file->path, true));
    for (const Object& object : launched.process.objects())
      predicted.emplace(object.name(), object.file);
  }

  std::vector<TracedLibrary> libraries;
  for (const Binary* file :
       filtered(mapped, [&](const Binary* b) { return is_cuda_library(*b); })) {
    TracedLibrary& library = libraries.emplace_back();
    library = {std::string(library_name(*file)), file->path};
    if (const Candidate* candidate = lookup(predicted, library.name)) {
      library.predicted = candidate->binary == file ? file->path : candidate->binary->real_path;
      library.found_through = describe_rule(*candidate);
    }
  }
  sort_by(libraries, &TracedLibrary::name);
  return libraries;
}

}  // namespace cuvet
