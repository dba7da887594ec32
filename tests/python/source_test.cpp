#include "python/source.h"

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "loader/twins.h"
#include "python/import_walk.h"
#include "support/property.h"
#include "support/sandbox.h"
#include "text/decoder.h"

namespace cuvet::test {
namespace {

// "a:certain" for each import, and "load(libx.so):guarded" for each load.
Strings actions_of(std::string_view source) {
  constexpr const char* timings[] = {"certain", "guarded", "later", "never"};
  return map_to(read_source(source).actions, [&](const Action& action) {
    return fmt::format(
        fmt::runtime(action.kind == Action::Kind::load ? "{}load({}):{}" : "{}{}:{}"),
        std::string(action.level, '.'), action.module, timings[int(action.timing)]);
  });
}

TEST(PythonSource, TellsWhenEachImportRuns) {
  EXPECT_THAT(actions_of(R"(
import a, b.c as d; from ..e import (f,
    g as h)
try: import i
except ImportError: import j
def k():
    import l
class M:
    import n
with suppress(ImportError):
    import o
for p in q:
    import r
)"),
              ElementsAre("a:certain", "b.c:certain", "..e:certain", "i:guarded", "j:guarded",
                          "l:later", "n:certain", "o:guarded", "r:guarded"));
}

TEST(PythonSource, AnImportIsCertainIfEveryWayLeadsToIt) {
  EXPECT_THAT(actions_of("if x:\n  import a\n  import b\nelse:\n  import a\n"),
              ElementsAre("a:guarded", "b:guarded", "a:certain"));
  EXPECT_THAT(actions_of("if x:\n  import a\nelif y:\n  import a\n"),
              ElementsAre("a:guarded", "a:guarded"));
  EXPECT_THAT(actions_of("try:\n  import a\nexcept ImportError:\n  raise ImportError('no')\n"),
              ElementsAre("a:certain"));
  EXPECT_THAT(actions_of("try:\n  import a\nexcept ImportError as e:\n  if odd(e):\n    raise\n"),
              ElementsAre("a:guarded"));
}

TEST(PythonSource, LeavesOutWhatLinuxNeverRuns) {
  for (const char* condition :
       {"sys.platform == 'win32'", "sys.platform.startswith('win')", "os.name != 'posix'",
        "platform.system() in ('Windows', 'Darwin')", "typing.TYPE_CHECKING",
        "__name__ == '__main__'", "x and (IS_WINDOWS or not sys.platform == 'linux')"})
    EXPECT_THAT(actions_of(fmt::format("if {}:\n  import a\nelse:\n  import b\n", condition)),
                ElementsAre("a:never", "b:certain"))
        << condition;
  EXPECT_FALSE(read_source("if os.name == 'nt':\n  ctypes.CDLL('a.dll')\n").loads_libraries);
}

TEST(PythonSource, StringsAndCommentsHoldNoStatements) {
  EXPECT_THAT(actions_of(R"py(
"""
import a
""" # import b
x = 'it\'s' + rb"\" import c" + f"{y["import d"]!r:>{w}} {{" \
    "import e"
import f
)py"),
              ElementsAre("f:certain"));
}

TEST(PythonSource, FindsLoadsAndWhatTheyName) {
  EXPECT_THAT(actions_of("ctypes.CDLL('liba.so')\nlib = x and cdll.LoadLibrary(p)\n"
                         "def f():\n  torch.ops.load_library(p)\nimportlib.import_module('m')\n"),
              ElementsAre("load(liba.so):certain", "load():guarded", "load():later", "m:certain"));
  for (const char* text : {"libops_cuda128.so", "lib/libops_cuda128", "libops_cuda%s.so",
                           "libops_cuda{version}", "*.so*"})
    EXPECT_TRUE(names_library(text, "/p/libops_cuda128.so")) << text;
  for (const char* text : {"lib", "lib{}.so", "*.dll", "ops", ""})
    EXPECT_FALSE(names_library(text, "/p/libops_cuda128.so")) << text;
}

TEST(PythonSource, TwinsDifferOnlyInTheirMarks) {
  const auto key = [](const std::string& path) { return twin_key("/env/site-packages/" + path); };
  EXPECT_EQ(key("a/ops_cu12.so"), key("a/ops.so"));
  EXPECT_EQ(key("a/cuda_v12/libcublas.so.12"), key("a/cuda_v13/libcublas.so.13"));
  EXPECT_EQ(key("a/sm90/m.cpython-310-x.so"), key("a/sm100/m.cpython-311-x.so"));
  EXPECT_NE(key("a/_fa2_C.so"), key("a/_fa3_C.so"));
  EXPECT_FALSE(has_twin_mark("/opt/cuda12/env/site-packages/a/m.so"));
}

TEST(PythonSource, CommentsBlankLinesAndWiderIndentsChangeNothing) {
  const Strings headers{"if x:", "try:", "def f():", "class C:", "if TYPE_CHECKING:", "with y:"};
  for_all(300, [&](Dice& dice) {
    std::string plain;
    std::string padded;
    for (int line = 0, depth = 0; line < 12; ++line) {
      const bool opens = dice.flip();
      const std::string text = opens ? dice.pick(headers) : fmt::format("import m{}", line);
      plain += std::string(depth, ' ') + text + "\n";
      padded += std::string(4 * depth, ' ') + text +
                dice.pick<std::string>({"\n", "  # ':(\n", "\n\n#\n"});
      depth = opens ? depth + 1 : dice.between(0, depth);
    }
    require(actions_of(plain) == actions_of(padded), plain);
    read_source(dice.mutate(padded));
  });
}

using PythonParser = Sandbox;

// CUVET_PYTHON_FOLDER names a whole environment to hold it to.
TEST_F(PythonParser, AgreesWithPythonsOwnOnImports) {
  const std::string listing = must(R"sh(python3 )sh" CUVET_SOURCE
                                   R"sh(/tests/python/ast_imports.py "${CUVET_PYTHON_FOLDER:-$(
           python3 -c 'import asyncio; print(asyncio.__path__[0])')}")sh");
  size_t files = 0;
  size_t imports = 0;
  for (const std::string_view line : split(listing, "\n")) {
    const auto fields = split(line, "\t");
    const SourceFacts facts = read_source(read_text(std::string(fields[0])));
    size_t next = 1;
    for (const Action& action : facts.actions) {
      const std::string own =
          fmt::format("{}:{}:{}:", action.level, action.module, joined(action.names, ","));
      if (action.kind == Action::Kind::load || action.by_call) continue;
      ASSERT_LT(next, fields.size()) << fields[0] << " has no " << own;
      std::string_view place = fields[next++];
      ASSERT_TRUE(consume(place, own)) << fields[0] << ": " << own << " for " << place;
      EXPECT_TRUE(place == "top"        ? action.timing == Timing::certain
                  : place == "function" ? action.timing >= Timing::later
                                        : action.timing != Timing::later)
          << fields[0] << ": " << own;
    }
    EXPECT_EQ(next, fields.size()) << fields[0];
    ++files;
    imports += next - 1;
  }
  EXPECT_GT(imports, 100);
  RecordProperty("agreed", fmt::format("{} imports in {} files", imports, files));
}

}  // namespace
}  // namespace cuvet::test
