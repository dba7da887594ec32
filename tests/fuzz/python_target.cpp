// Python source and the records of installed packages. One input stands for each file in turn.

#include "base/lists.h"
#include "fuzz/target.h"
#include "package/memory_tree.h"
#include "python/requirement.h"
#include "python/source.h"

namespace cuvet::fuzz {
namespace {

constexpr std::pair<const char*, std::string_view> environment_files[] = {
    {"/lib/python3.12/site-packages/cupy/__init__.py",
     "import ctypes\ntry:\n  from . import a\nexcept E: raise\nif os.name != 'nt' and x:\n"
     "  ctypes.CDLL(f'lib{y!r:>{w}}.so')\n"},
    {"/lib/python3.12/site-packages/cupy-1.dist-info/METADATA",
     "Name: cupy\nVersion: 1!2.0rc1+cpu\nRequires-Dist: b[c]>=1,!=2.*; extra == 'd' or (os_name in "
     "'x')\n"},
    {"/lib/python3.12/site-packages/cupy-1.dist-info/RECORD",
     "cupy/__init__.py,sha256=x,1\n\"cupy/a,b.so\",,\n../../../bin/c,,\nd.pth,,\n"},
    {"/lib/python3.12/site-packages/d.pth", "..\nimport x\n/lib\n"},
    {"/conda-meta/e-1-0.json", R"({"depends": ["cupy >=1,<2 *"], "files": ["lib/libe.so"]})"},
    {"/pyvenv.cfg", "home = /bin\ninclude-system-site-packages = true\n"},
};

void run_python(std::string_view input) {
  read_source(input);
  if (const auto requirement = Requirement::parse(input)) {
    requirement->applies({});
    const auto again = Requirement::parse(requirement->text());
    insist(again && again->bounds == requirement->bounds, "a requirement does not read back");
  }
  if (const auto version = PackageVersion::parse(input))
    insist(compare(*version, *version) == 0, "a version differs from itself");

  const auto tree = std::make_shared<MemoryTree>();
  const auto* replaced = &environment_files[input.size() % std::size(environment_files)];
  for (const auto& file : environment_files)
    tree->add(
        {.path = file.first, .contents = File(Bytes(&file == replaced ? input : file.second))});
  check_inputs({{.kind = Input::Kind::system, .tree = tree, .roots = {{"/", "/", "env", true}}}});
}

Seeds python_seeds() {
  Seeds seeds{"a[b]~=1.2.post3; python_version < '3.9'", "1!2.0a1.dev3+x.y"};
  for (size_t i = 0; i < std::size(environment_files); ++i) {
    std::string& seed = seeds.emplace_back(environment_files[i].second);
    while (seed.size() % std::size(environment_files) != i) seed += '\n';
  }
  return seeds;
}

}  // namespace

FuzzTarget python_target() { return {"python", run_python, python_seeds}; }

}  // namespace cuvet::fuzz
