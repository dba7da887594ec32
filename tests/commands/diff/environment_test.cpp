#include "commands/diff/releases.h"
#include "support/tree_builder.h"

namespace cuvet::test {
namespace {

class DiffEnvironments : public TreeBuilder {
 protected:
  // Runs bash in old/ and then in new/, each time with its side of `[[old|new]]`, and with
  //
  //   package NAME VERSION [REQUIREMENT]   records the folder NAME as installed
  void install(const std::string& script) const {
    for (const std::string side : {"old", "new"})
      build(fmt::format(R"sh(
          package() {{
            mkdir -p $1 ${{1//-/_}}-$2.dist-info; touch $1/__init__.py
            printf "Name: $1\nVersion: $2\n${{3:+Requires-Dist: $3}}" >${{1//-/_}}-$2.dist-info/METADATA
            find $1 -type f -printf '%p,,\n' >${{1//-/_}}-$2.dist-info/RECORD
          }}
          top=$PWD; mkdir -p {0}/$site; cd {0}/$site
          {1})sh",
                        side, side_of(script, side == "new")));
  }

  // `core` drops `idle`, and perhaps `used`.
  void install_pair(const std::string& exports, const std::string& user_version = "1.0") const {
    install(fmt::format(R"(
        lib core/libcore.so "kept {} [[idle|]]" ""; package core [[1.0|2.0]]
        lib $top/linked/libcore.so "kept used" ""
        lib app/_app.so PyInit__app "kept used" $top/linked/libcore.so $(rpath '$ORIGIN/../core')
        package app {} core)",
                        exports, user_version));
  }
};

TEST_F(DiffEnvironments, LeadWithPackagesAndTheCellsThatChanged) {
  write("old.fatbin", forge_fatbin("70 80 90"));
  write("new.fatbin", forge_fatbin("80/zstd@130 90/zstd@130 100/zstd@130"));
  install(R"(
      CODE=$top/[[old|new]].fatbin lib engine/_C.so "PyInit__C [[gone|]]" ""
      package engine [[0.11.0|0.35.0]] [[kernels-cu12|kernels]]; echo 'from . import _C' >engine/__init__.py
      package [[kernels-cu12 12.8|kernels 13.0]]; package steady 1.0; package [[dropped|fresh]] 3.1)");
  const Ran ran = cuvet("diff old new --gpu v100,a100,b200,rtx5090");
  EXPECT_EQ(ran.exit_code, 1);
  expect_golden(ran.out, "diff/environments.txt");

  const Reported got = report("diff old new --gpu a100 --driver 535,580");
  EXPECT_THAT(got.faults(), ElementsAre("error[driver-raised]"));
  EXPECT_EQ(got.json["targets"][0]["new"]["verdict"], "fails");
  EXPECT_EQ(got.json["targets"][1]["changed"], false);
  EXPECT_THAT(got.json["packages"].dump(),
              HasSubstr(R"("name":"kernels","new":"13.0","old":"12.8","old_name":"kernels-cu12")"));
  EXPECT_EQ(report("diff old new --gpu a100 --driver 580").exit_code, 0);
  EXPECT_EQ(report("diff old new --skip gpu").exit_code, 0);
  EXPECT_THAT(cuvet("diff new new --gpu a100").out, HasSubstr("No package changed"));
}

TEST_F(DiffEnvironments, ASymbolThatNoOtherPackageUsesIsNoBreak) {
  install_pair("used");
  EXPECT_THAT(report("diff old new").findings(), IsEmpty());
  EXPECT_THAT(report("diff old new --files").message("symbol-removed"), HasSubstr("idle"));
  const std::string core = "/lib/python3.12/site-packages/core ";
  EXPECT_THAT(report("diff old" + core + "new" + core).faults(), Contains("error[symbol-removed]"));
}

TEST_F(DiffEnvironments, ASymbolThatAnotherPackageStillUsesIsABreak) {
  for (const char* user_version : {"1.0", "[[1.0|1.1]]"}) {
    must("rm -rf old new");
    install_pair("[[used|]]", user_version);
    const Reported got = report("diff old new --skip gpu");
    EXPECT_THAT(got.faults(), ElementsAre("error[symbol-removed]"));
    EXPECT_THAT(got.message("symbol-removed"),
                testing::AllOf(HasSubstr("\nused\nused by app 1."), Not(HasSubstr("idle"))));
    EXPECT_THAT(got.fix("symbol-removed"), HasSubstr("go back to core 1.0"));
  }
  write("cuvet.toml",
        "[[diff.accept]]\nrule='symbol-removed'\nsubject='used'\nreason='never called'");
  EXPECT_EQ(report("diff old new --skip gpu").exit_code, 0);
}

TEST_F(DiffEnvironments, AUserThatFollowedTheChangeIsNotBroken) {
  install(R"(
      lib core/libcore.so "[[first moved|second]]" ""; lib core/libmore.so "[[|moved]]" ""
      package core [[1.0|2.0]]
      lib app/_app.so PyInit__app "[[first|second]] moved" core/libcore.so [[|core/libmore.so]]
      [[|lib app/addon_torch24.so addon first core/libcore.so]]
      package app [[1.0|2.0]] core)");
  EXPECT_THAT(report("diff old new --skip gpu").findings(), IsEmpty());
}

TEST_F(DiffEnvironments, ALibraryThatIsGoneCountsUnlessATwinLoads) {
  const std::string script = R"(
      lib codec/libcodec.so.[[4|5]] decode ""; package codec [[4.0|5.0]]
      for n in $versions; do
        lib $top/linked/libcodec.so.$n decode ""
        lib player/core$n.so play decode $top/linked/libcodec.so.$n
      done
      package player 1.0)";
  install("versions=4" + script);
  const Reported got = report("diff old new --skip gpu");
  EXPECT_THAT(got.faults(), ElementsAre("error[library-removed]"));
  EXPECT_THAT(got.message("library-removed"), HasSubstr("used by player 1.0: core4.so"));
  install("versions='4 5'" + script);
  EXPECT_THAT(report("diff old new --skip gpu").findings(), IsEmpty());
}

TEST_F(DiffEnvironments, TypesCountOnlyForAUserThatWasNotRebuilt) {
  const std::string script = R"(
      mkdir -p core; echo 'struct P { [[|int z;]] int x; }; int x_of(struct P p) { return p.x; }' >c.c
      gcc -g -shared -fPIC -nostdlib c.c -o core/libcore.so -Wl,-soname,libcore.so
      package core [[1.0|2.0]]; lib app/_app.so PyInit__app x_of core/libcore.so; package app )";
  install(script + "1.0");
  EXPECT_THAT(report("diff old new --skip gpu").faults(), ElementsAre("error[layout-changed]"));
  must("rm -r old new");
  install(script + "[[1.0|2.0]]");
  EXPECT_THAT(report("diff old new --skip gpu").findings(), IsEmpty());
}

}  // namespace
}  // namespace cuvet::test
