#include "loader/driver_library.h"

#include "base/soname.h"
#include "base/text.h"
#include "package/binary_facts.h"

namespace cuvet {
namespace {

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

DriverLibrary identify_libcuda(const Binary& binary) {
  DriverLibrary library{.binary = &binary,
                        .version = Version::parse(driver_release_of(binary.real_path))};
  const DriverMarks& marks = BinaryFacts(binary).driver_marks();
  const std::string_view folder = parent_path(binary.real_path);
  if (file_name(folder) == "stubs" || marks.init_returns_34) {
    library.kind = DriverLibrary::Kind::stub;
  } else if (contains(file_name(folder), "compat") || file_name(parent_path(folder)) == "compat") {
    library.kind = DriverLibrary::Kind::compat;
    library.accepted_branches = accepted_branches(marks.compatibility_note);
    if (soname_suffix(binary.real_path) == "1.1")
      library.version = jetson_cuda(marks.compatibility_note, binary.real_path);
  }
  return library;
}

}  // namespace cuvet
