#include "commands/diff/types/headers.h"

#include <filesystem>

#include "base/lists.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "binary/dwarf/type_reader.h"

namespace cuvet {
namespace {

constexpr size_t most_headers_in_folder = 1000;
constexpr std::string_view probe_prefix = "cuvet_probe_";
constexpr std::string_view probe_file = "cuvet-probe";

struct HeaderSet {
  std::vector<std::string> files;    // Absolute.
  std::vector<std::string> folders;  // To search for what they include.
  bool from_folder = false;
};

HeaderSet find_headers(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  HeaderSet set;
  for (const std::string& given : paths) {
    std::error_code error;
    const fs::path path = fs::absolute(given, error).lexically_normal();
    const fs::file_status status = fs::status(path, error);
    if (error) throw Error("{}: {}", given, error.message());
    if (!fs::is_directory(status)) {
      if (!fs::is_regular_file(status)) throw Error("{}: is not a regular file", given);
      set.files.push_back(path);
      add_once(set.folders, path.parent_path().string());
      continue;
    }
    std::vector<std::string> found;
    for (const auto& entry : fs::recursive_directory_iterator(path)) {
      if (is_header_name(entry.path().native()) && entry.is_regular_file())
        found.push_back(entry.path());
      if (found.size() > most_headers_in_folder)
        throw Error("{}: holds over {} headers; name the public ones", given,
                    most_headers_in_folder);
    }
    if (found.empty()) throw Error("{}: holds no header", given);
    std::ranges::sort(found);
    append(set.files, found);
    add_once(set.folders, path.string());
    set.from_folder = true;
  }
  return set;
}

std::string first_compiler_error(const Finished& run) {
  const auto lines = split(run.err, "\n");
  const auto* line = first_where(lines, [](std::string_view l) { return contains(l, "error"); });
  return line != nullptr ? std::string(*line) : fmt::format("exit status {}", run.status);
}

class HeaderCompiler {
 public:
  HeaderCompiler(bool cxx, const HeaderSet& set, const std::vector<std::string>& flags) {
    const char* chosen = std::getenv(cxx ? "CXX" : "CC");
    for (const std::string_view word : split(chosen != nullptr ? chosen : "", " "))
      command_.emplace_back(word);
    if (command_.empty()) command_.emplace_back(cxx ? "c++" : "cc");
    if (!find_program(command_[0]))
      throw Error("headers need a compiler, and {} was not found; set {}", command_[0],
                  cxx ? "CXX" : "CC");

    // Each compiler has its own way to describe a class whose vtable lies elsewhere.
    if (contains(run({}, {"--version"}).out, "clang"))
      append(command_, std::array{"-fstandalone-debug", "-ferror-limit=0"});
    else if (cxx)
      command_.emplace_back("-femit-class-debug-always");
    append(command_, flags);
    for (const std::string& folder : set.folders)
      append(command_, std::array<std::string, 2>{"-I", folder});
    // <foo/bar.h> in include/foo/foo.h, and the CUDA headers that cuDNN's include.
    const char* cuda = std::getenv("CUDA_HOME");
    auto last = map_to(set.folders, [](const auto& f) { return std::string(parent_path(f)); });
    last.push_back(join_path(cuda != nullptr ? cuda : "/usr/local/cuda", "include"));
    for (const std::string& folder : last)
      append(command_, std::array<std::string, 2>{"-idirafter", folder});
    append(command_, std::array{"-w", "-x", cxx ? "c++" : "c"});
  }

  Finished run(const std::vector<std::string>& headers,
               const std::vector<std::string>& arguments) const {
    std::vector<std::string> command = command_;
    for (const std::string& header : headers)
      append(command, std::array<std::string, 2>{"-include", header});
    append(command, arguments);
    return run_program(command, {"LC_ALL=C"});
  }

  Finished check(const std::vector<std::string>& headers) const {
    return run(headers, {"-fsyntax-only", "/dev/null"});
  }

 private:
  std::vector<std::string> command_;
};

// C comes first: it has no overloads, so every function can be named.
HeaderCompiler choose_compiler(HeaderSet& set, const std::vector<std::string>& flags,
                               std::vector<std::string>& left_out) {
  if (HeaderCompiler c(false, set, flags); c.check(set.files).ok()) return c;
  HeaderCompiler cxx(true, set, flags);
  Finished run = cxx.check(set.files);
  if (!run.ok() && set.from_folder) {
    std::vector<char> compiles(set.files.size());
    parallel_for(compiles.size(),
                 [&](size_t i) { compiles[i] = cxx.check({set.files[i]}).ok() ? 1 : 0; });
    std::vector<std::string> kept;
    for (size_t i = 0; i < compiles.size(); ++i)
      (compiles[i] != 0 ? kept : left_out).push_back(set.files[i]);
    set.files = std::move(kept);
    if (!set.files.empty()) run = cxx.check(set.files);
  }
  if (!run.ok())
    throw Error("the headers compile neither as C nor as C++: {} (--header-flag passes -I and -D)",
                first_compiler_error(run));
  return cxx;
}

std::vector<std::string> symbols_mentioned(std::string_view source,
                                           const std::unordered_set<std::string_view>& symbols) {
  const auto in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  std::set<std::string> found;
  for (size_t start = 0, end = 0; start < source.size(); start = end + 1) {
    for (end = start; end < source.size() && in_word(source[end]);) ++end;
    if (const auto word = source.substr(start, end - start);
        !word.empty() && symbols.contains(word))
      found.emplace(word);
  }
  return {found.begin(), found.end()};
}

// A word of the headers may be a member's name, or an overloaded function's. Its probe does not
// compile, and is dropped from `names`.
void compile_probes(const HeaderCompiler& compiler, const HeaderSet& set,
                    std::vector<std::string>& names, const std::string& object) {
  const std::string source_path = object + ".probe";
  for (;;) {
    std::string source;
    for (size_t i = 0; i < names.size(); ++i)
      source += fmt::format("#undef {0}\n#line {1} \"{2}\"\n__typeof__({0}) *{3}{0} = 0;\n",
                            names[i], i + 1, probe_file, probe_prefix);
    write_file(source_path, source + fmt::format("int {};\n", probe_prefix));
    const Finished run = compiler.run(
        set.files, {"-g", "-fno-eliminate-unused-debug-types", "-c", source_path, "-o", object});
    if (run.ok()) return;
    for (const std::string_view line : split(run.err, "\n")) {
      const auto fields = split(line, ":");
      const auto number = fields.size() > 1 ? parse_number<size_t>(fields[1]) : std::nullopt;
      if (number && fields[0] == probe_file && contains(line, "error") &&
          *number - 1 < names.size())
        names[*number - 1].clear();
    }
    if (std::erase(names, "") == 0)
      throw Error("the headers do not compile: {}", first_compiler_error(run));
  }
}

void list_declared(HeaderTypes& result, const std::vector<TypeId>& outer, const HeaderSet& set) {
  const std::set<std::string> named(set.files.begin(), set.files.end());
  for (const TypeId id : std::set(outer.begin(), outer.end())) {
    const Type& type = result.types[id];
    if (!type.file.empty() && named.contains(rooted_path(type.file))) result.declared.push_back(id);
  }
  sort_by(result.declared, [&](TypeId id) { return std::string_view(result.types[id].name); });
  for (const Type& type : result.types)
    if (!type.file.empty()) result.defined.insert(type.name);
}

}  // namespace

bool is_header_name(std::string_view path) {
  constexpr std::string_view endings[] = {".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh"};
  const std::string name = lower_case(file_name(path));
  return any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

HeaderTypes compile_headers(const std::vector<std::string>& paths,
                            const std::vector<std::string>& flags,
                            const std::unordered_set<std::string_view>& symbols) {
  HeaderTypes result;
  HeaderSet set = find_headers(paths);
  const HeaderCompiler compiler = choose_compiler(set, flags, result.left_out);
  std::vector<std::string> names =
      symbols_mentioned(compiler.run(set.files, {"-E", "-P", "/dev/null"}).out, symbols);
  const TemporaryFolder scratch;
  const std::string object = join_path(scratch.path(), "headers.o");
  compile_probes(compiler, set, names, object);

  const auto probes = map_to(names, [](const auto& n) { return std::string(probe_prefix) + n; });
  DebugTypes found =
      read_types(DebugInfo(Elf(File::open(object))),
                 map_to(probes, [](const std::string& name) { return WantedSymbol{name}; }), true);
  result.types = std::move(found.types);
  for (size_t i = 0; i < names.size(); ++i)
    if (const auto& pointer = found.of_symbol[i])
      result.of_symbol[names[i]] = result.types[*pointer].target;
  list_declared(result, found.outer, set);
  return result;
}

}  // namespace cuvet
