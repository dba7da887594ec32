#include "base/library_name.h"
#include "base/text.h"
#include "commands/diff/names.h"
#include "commands/diff/releases.h"
#include "support/forge.h"

namespace cuvet::test {
namespace {

const Strings both_breaks{"error[symbol-removed]", "error[layout-changed]"};

TEST_F(Diff, ExplainsABreakAndTheWayToIt) {
  build_broken();
  const Ran ran = cuvet("diff old/libapi.so new/libapi.so");
  EXPECT_EQ(ran.exit_code, 1);
  expect_golden(ran.out, "diff/layout.txt");
  EXPECT_THAT(must("cuvet diff old old"), HasSubstr("identical"));
}

TEST_F(Diff, ReadsEveryFormOfDwarf) {
  for (const char* compiler :
       {"gcc -gdwarf-2", "gcc -gdwarf-4 -gz=zlib", "gcc -gdwarf-5 -gz=zlib-gnu", "gcc -g -O2 -flto",
        "gcc -g -Wl,--compress-debug-sections=zstd", "gcc -gdwarf-4 -fdebug-types-section",
        "gcc -gdwarf-5 -fdebug-types-section", "clang -gdwarf-4", "clang -gdwarf-5"}) {
    build_broken(compiler);
    EXPECT_EQ(compare().faults(), both_breaks) << compiler;
  }
}

TEST_F(Diff, FindsSeparateDebugFilesAndRefusesStaleOnes) {
  for (const char* build_id : {"sha1", "none"}) {
    build_broken(fmt::format("gcc -g -Wl,--build-id={}", build_id));
    must(
        "for d in old new; do (cd $d; objcopy --only-keep-debug libapi.so api.debug;"
        "objcopy -g --add-gnu-debuglink=api.debug libapi.so); done");
    EXPECT_EQ(report("diff old new").faults(), both_breaks);
    must("mkdir -p away && mv new/api.debug away");
    EXPECT_THAT(compare().faults(), Contains("warning[not-compared]"));
    EXPECT_EQ(compare("--debug-dir away").faults(), both_breaks);
    must("cp old/api.debug new");
    EXPECT_THAT(compare().message("not-compared"), HasSubstr("api.debug is from another build"));
  }
}

TEST_F(Diff, SaysWhatItCouldNotCompare) {
  for (const char* compiler : {"gcc", "gcc -g1"}) {
    build_broken(compiler);
    EXPECT_THAT(compare().findings(), ElementsAre("error[symbol-removed]", "note[not-compared]"));
  }
  build_broken("gcc -g -gsplit-dwarf");
  EXPECT_THAT(compare().message("not-compared"), HasSubstr(".dwo"));
}

TEST_F(Diff, HarmlessChangesToTypesAreNotes) {
  build(
      "enum Mode { off, on [[|, automatic]] }; struct Handle; int set(struct Handle*, enum Mode);",
      "struct Handle { int mode; [[|int more;]] };"
      "int set(struct Handle* h, enum Mode m) { return h->mode = m; }");
  const Reported run = compare();
  EXPECT_THAT(run.faults(), IsEmpty());
  EXPECT_THAT(run.message("type-extended"), HasSubstr("automatic"));
  EXPECT_THAT(run.message("opaque-type-changed"), HasSubstr("Handle: 4 to 8 bytes"));
}

TEST_F(Diff, ANewFileIsANoteAndAnotherProcessorIsAnError) {
  build("", "int f(void) { return 1; }", "gcc");
  write("new/libextra.so", forge_elf({}));
  EXPECT_EQ(report("diff old new").finding("library-added")["severity"], "note");
  write("new/libapi.so",
        patched(read("old/libapi.so"), offsetof(Elf64_Ehdr, e_machine), uint16_t{EM_AARCH64}));
  EXPECT_THAT(compare().faults(), ElementsAre("error[machine-changed]"));
  EXPECT_THAT(compare().message("machine-changed"), HasSubstr("x86-64: now aarch64"));
}

TEST_F(Diff, TakesTypesFromHeaders) {
  build_broken("gcc");
  EXPECT_EQ(compare("--old-headers old/api.h --new-headers new").faults(), both_breaks);

  build("enum { FLAG = [[1|2]] }; class C { [[|long z;]] public: virtual int f(); };",
        "int C::f() { return 1; }", "g++");
  EXPECT_THAT(compare("--old-headers old/api.h --new-headers new/api.h").faults(),
              Contains("error[layout-changed]"));

  write("bad.h", "#include <missing.h>\n");
  const Ran ran = cuvet("diff old new --old-headers bad.h");
  EXPECT_EQ(ran.exit_code, 2);
  EXPECT_THAT(ran.err, HasSubstr("missing.h"));
}

TEST_F(Diff, LetsHeadersSettleWhatIsPrivate) {
  write("old/ctx.h", "struct ctx { int a; };");
  write("new/ctx.h", "struct ctx { long z; int a; };");
  build("typedef struct ctx ctx; ctx* make(void);",
        "#include \"ctx.h\"\nctx* make(void) { static ctx c; return &c; }");
  EXPECT_THAT(compare().faults(), ElementsAre("warning[layout-changed]"));
  EXPECT_THAT(compare("--old-headers old/api.h --new-headers new/api.h").findings(), IsEmpty());
  EXPECT_THAT(compare("--old-headers old").faults(), ElementsAre("error[layout-changed]"));
}

TEST_F(Diff, ComparesWhatTheLoaderSees) {
  write("old/v.map", "V1 { global: f; g; local: *; };");
  write("new/v.map", "V1 { global: f; local: *; }; V2 { global: g; } V1;");
  build("#include <sys/random.h>",
        "int f(void) { return [[0|getrandom(0, 0, 0)]]; } int g(void) { return 1; }",
        "gcc -g -Wl,--version-script=v.map,-soname,libapi.so.[[1|2]],--no-as-needed -lc "
        "[[|-lz]]");
  const Reported got = compare();
  EXPECT_THAT(got.faults(), ElementsAre("error[soname-changed]", "error[symbol-version-changed]",
                                        "warning[needed-changed]", "warning[floor-raised]"));
  EXPECT_THAT(got.message("symbol-version-changed"), HasSubstr("g: was in V1, is in V2"));
  EXPECT_THAT(got.message("floor-raised"), HasSubstr("to 2.25"));
}

TEST_F(Diff, FollowsAnOldVersionThatIsKept) {
  write("old/v.map", "V1 { global: f; local: *; };");
  write("new/v.map", "V1 { global: f; local: *; }; V2 { global: f; } V1;");
  build("", R"([[int f(int a) { return a; }|
    __asm__(".symver f_old,f@V1"); int f_old(int a) { return a; }
    __asm__(".symver f_new,f@@V2"); int f_new(double a, int b) { return b; }]])",
        "gcc -g -Wl,--version-script=v.map");
  EXPECT_THAT(compare().findings(), ElementsAre("note[symbol-added]"));
}

TEST_F(Diff, NamesAChangeOfStringAbi) {
  build("#include <string>", "int size(const std::string& s) { return s.size(); }",
        "g++ -O1 -D_GLIBCXX_USE_CXX11_ABI=[[0|1]]");
  EXPECT_THAT(compare().faults(),
              ElementsAre("error[string-abi-changed]", "error[symbol-removed]"));
}

TEST_F(Diff, PairsLibrariesAndFollowsSymbolsThatMoved) {
  write("f.c", "int f(void) { return 1; }");
  write("g.c", "int g(void) { return 1; }");
  must(
      "mkdir -p old/lib new/lib; so='gcc -shared -fPIC -nostdlib';"
      "$so f.c g.c -o old/lib/liba.so.1.0; $so f.c -o old/lib/libgone.so;"
      "$so g.c -Wl,-soname,libb.so -o new/lib/libb.so;"
      "$so f.c -Wl,--no-as-needed new/lib/libb.so -o new/lib/liba.so.1.1");
  const Reported got = report("diff old new");
  EXPECT_THAT(got.faults(), ElementsAre("error[library-removed]"));
  EXPECT_EQ(got.finding("library-removed")["paths"][0], "old/lib/libgone.so");
  must("tar -C old -czf old.tar.gz .; tar -C new -czf new.tar.gz .");
  EXPECT_EQ(report("diff old.tar.gz new.tar.gz").findings(), got.findings());
}

TEST_F(Diff, ComparesStaticLibraries) {
  build_broken();
  must("for d in old new; do (cd $d; gcc -g -c lib.c; ar rc libapi.a lib.o); done");
  EXPECT_EQ(report("diff old/libapi.a new/libapi.a").faults(), both_breaks);
}

TEST_F(Diff, KeepsOnlyWhatAProgramWouldHit) {
  build_broken("gcc -g -Wl,-soname,libapi.so");
  const auto used_by = [&](const std::string& body,
                           const std::string& libraries = "old/libapi.so") {
    write("app.c", "int main() { return " + body + "; }");
    must("gcc -w -fno-builtin app.c -o app " + libraries);
    return compare("--used-by app").faults();
  };
  EXPECT_THAT(used_by("steady(1)"), IsEmpty());
  EXPECT_THAT(used_by("dropped()"), ElementsAre("error[symbol-removed]"));
  EXPECT_THAT(used_by("length(0)"), ElementsAre("error[layout-changed]"));
  EXPECT_THAT(used_by("0", ""), ElementsAre("warning[not-compared]"));
  EXPECT_THAT(used_by(R"(dlsym(dlopen("libapi.so", 1), "dropped"))", "-ldl"),
              ElementsAre("error[symbol-removed]"));

  write("mid.c", "int dropped(void); int mid(void) { return dropped(); }");
  must("gcc -shared -fPIC mid.c old/libapi.so -o libmid.so");
  EXPECT_THAT(used_by("mid()", "-L. -lmid -Wl,-rpath,'$ORIGIN',-rpath-link,old"),
              ElementsAre("error[symbol-removed]"));
}

TEST_F(Diff, WritesAScriptThatHidesLeaks) {
  build("namespace cub { template <class T> struct Sum { T run() const { return 1; } }; }",
        R"(int api() { return cub::Sum<int>().run(); }
           extern "C" { void __cudaRegisterFatBinary() {} void cudaMalloc() {} })",
        "g++ -g -O0 [[|-Wl,-z,now]]");
  EXPECT_THAT(compare("--version-script hide.map").message("leaked-exports"),
              HasSubstr("3 symbols"));
  must(
      "cd new && g++ -g -shared -fPIC -nostdlib lib.cpp -Wl,--version-script=../hide.map -o "
      "libapi.so");
  const Reported hidden = compare();
  EXPECT_THAT(hidden.findings(), ElementsAre("note[incidental-symbol-removed]"));
  EXPECT_EQ(hidden.json["libraries"][0]["signatures_compared"], 1);
}

TEST_F(Diff, CountsAnonymousMembersTowardsTheLimit) {
  std::string header = "struct s0 {};";
  for (int i = 1; i <= 17; ++i)  // Each doubles the work, and adds no member with a name.
    header += fmt::format("struct s{0} {{ struct s{1}; struct s{1}; }};", i, i - 1);
  build(header, "int api(struct s17* s) { return [[1|2]]; }", "gcc -g -fms-extensions");
  EXPECT_THAT(compare().message("not-compared"), HasSubstr("s17 has more than 100000 members"));
}

TEST(DiffNames, DropWhatVariesBetweenBuilds) {
  for (const char* path :
       {"lib/libfoo-9335f6a2.so.1.2", "libfoo-1.2.so", "libfoo.cpython-312-x86_64.so"})
    EXPECT_EQ(unversioned_name(path), "libfoo");
  EXPECT_EQ(stable_device_name("_ZN3cub17CUB_200802_SM_9004fillEv"), "cub::fill()");
  EXPECT_EQ(stable_device_name("_ZN36_GLOBAL__N__1a2b3c4d_4_a_cu_5e6f7a8b4fillEv"),
            "(anonymous namespace)::fill()");
}

TEST_F(Diff, RefusesFlagsThatWouldCostALibraryOrCompareNothing) {
  build_broken();
  const std::string library = read("new/libapi.so");
  EXPECT_THAT(cuvet("diff old/libapi.so --version-script new/libapi.so").err,
              HasSubstr("left alone"));
  EXPECT_EQ(read("new/libapi.so"), library);
  must("for run in 1 2; do cuvet diff new/libapi.so --version-script hide.map; done");
  EXPECT_EQ(cuvet("diff old new --skip host,gpu").exit_code, 2);
}

}  // namespace
}  // namespace cuvet::test
