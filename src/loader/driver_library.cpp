#include "loader/driver_library.h"

#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"

namespace cuvet {
namespace {

// A stub's cuInit is a few instructions that produce the number 34.
bool init_returns_34(const System& system, const Binary& binary) {
  using namespace std::string_view_literals;
  constexpr std::string_view instructions[] = {
      "\xb8\x22\0\0\0"sv,    // mov $34, %eax
      "\x83\xc8\x22"sv,      // or $34, %eax
      "\x40\x04\x80\x52"sv,  // mov w0, #34
  };
  constexpr uint64_t longest_stub = 32;
  const SymbolTable* symbols = system.symbols(binary);
  const Symbol* init = symbols != nullptr ? symbols->find("cuInit") : nullptr;
  if (init == nullptr || init->size > longest_stub) return false;
  const Elf elf(binary.open());
  Buffer buffer;
  const Bytes code =
      DynamicSection(elf).at_address(init->address).read_up_to(0, init->size, buffer);
  return any_of(instructions, [&](std::string_view one) { return contains(code.view(), one); });
}

// The note holds JSON such as `{"CUDA version": "12.9", "driver": [535, 570]}`.
std::string compatibility_note(const Binary& binary) {
  const Elf elf(binary.open());
  const Section* note = elf.find_section(".note.cuda.fwd_compatibility");
  Buffer buffer;
  return note != nullptr ? lower_case(elf.contents(*note).read_up_to(0, 64 * kib, buffer).view())
                         : "";
}

std::vector<int> accepted_branches(std::string_view note) {
  const size_t open = note.find('[', note.find("\"driver\""));
  if (open == note.npos) return {};
  std::vector<int> branches;
  for (const std::string_view word :
       split(note.substr(open, note.find(']', open) - open), "[,\" \t\n"))
    if (const auto branch = parse_number<int>(word)) branches.push_back(*branch);
  return branches;
}

// Jetson's package says its CUDA in the note, or else only in the name of its folder.
std::optional<Version> jetson_cuda(std::string_view note, std::string_view path) {
  for (auto [text, key] : {std::pair<std::string_view, std::string_view>{note, "\"cuda version\""},
                           {path, "/cuda-"}}) {
    const size_t at = text.rfind(key);
    if (at == text.npos) continue;
    text.remove_prefix(std::min(text.find_first_not_of(": \"", at + key.size()), text.size()));
    if (const auto cuda = Version::parse_prefix(text); cuda && cuda->major < first_branch_number)
      return cuda;
  }
  return std::nullopt;
}

}  // namespace

DriverLibrary identify_libcuda(const System& system, const Binary& binary) {
  DriverLibrary library{&binary};
  const std::string_view folder = parent_path(binary.real_path);
  std::string_view name = file_name(binary.real_path);
  if (consume(name, "libcuda.so.")) library.version = Version::parse(name);
  const bool jetson = library.version == Version{1, 1};
  if (library.version && library.version->major < first_branch_number) library.version.reset();
  try {
    if (file_name(folder) == "stubs" || init_returns_34(system, binary)) {
      library.kind = DriverLibrary::Kind::stub;
    } else if (contains(file_name(folder), "compat") ||
               file_name(parent_path(folder)) == "compat") {
      library.kind = DriverLibrary::Kind::compat;
      const std::string note = compatibility_note(binary);
      library.accepted_branches = accepted_branches(note);
      if (jetson) library.version = jetson_cuda(note, binary.real_path);
    }
  } catch (const Error&) {  // What cannot be read is not accused.
  }
  return library;
}

}  // namespace cuvet
