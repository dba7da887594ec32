// What a user has after installing: the program, its pages, the library and the CI recipe.

#include "api/cuvet.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

constexpr const char* example_library = CUVET_BUILD "/examples/libsaxpy.so";

class Installed : public Sandbox {
 protected:
  // What bash offers for the last word of a command line.
  std::string complete(const std::string& line) const {
    return must("source <(cuvet --generate bash); COMP_WORDS=(cuvet " + line +
                "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cuvet; echo -n ${COMPREPLY[@]}");
  }
};

TEST_F(Installed, TheProgramRunsFromItsPrefixBesideItsPagesAndNotices) {
  must("cmake --install " CUVET_BUILD " --component program --prefix usr");
  EXPECT_THAT(must(std::string("usr/bin/cuvet check --gpu h100 ") + example_library),
              HasSubstr("runs"));
  EXPECT_THAT(read("usr/share/man/man1/cuvet.1"), HasSubstr(R"(\-\-max\-registers)"));
  EXPECT_THAT(read("usr/share/zsh/site-functions/_cuvet"), HasSubstr("--dry-run["));
  EXPECT_THAT(read("usr/share/fish/vendor_completions.d/cuvet.fish"), HasSubstr("-l dry-run"));
  EXPECT_THAT(read("usr/share/doc/cuvet/THIRD-PARTY-NOTICES"), HasSubstr("libarchive"));
}

TEST_F(Installed, AnotherProjectFindsAndLinksTheLibrary) {
  must("cmake --install " CUVET_BUILD " --component library --prefix usr");
  must("cmake -S " CUVET_SOURCE "/examples/library -B b -G Ninja -DCMAKE_PREFIX_PATH=$PWD/usr");
  must("cmake --build b");
  const std::string example = std::string("b/will_it_run ") + example_library;
  const std::string out = must(example + " h100");
  EXPECT_THAT(out, HasSubstr("holds ptx for sm_90\n"));
  EXPECT_THAT(out, HasSubstr("H100 SXM: runs\n"));
  EXPECT_THAT(out, HasSubstr("4 blocks, limited by registers\n"));

  const Ran unknown = shell(example + " h1000");
  EXPECT_EQ(unknown.exit_code, 2);
  EXPECT_THAT(unknown.err, HasSubstr("did you mean 'h100'"));
  EXPECT_EQ(shell("nm -gC --defined-only usr/lib/libcuvet.a | grep ' ' | grep -v cuvet::api::").out,
            "");
}

TEST_F(Installed, BashCompletesCommandsFlagsAndValues) {
  write("lib one.so", "");
  EXPECT_EQ(complete("insp"), "inspect");
  EXPECT_EQ(complete("check --str"), "--strict");
  EXPECT_EQ(complete("check --format sa"), "sarif");
  EXPECT_EQ(complete("check --format = sa"), "sarif");
  EXPECT_EQ(complete("check --gpu t4,sm_89"), "t4,sm_89");
  EXPECT_EQ(complete("check --strict li"), "lib one.so");
  EXPECT_EQ(complete("explain no-kernel-i"), "no-kernel-image");
}

TEST_F(Installed, EveryGpuThatIsOfferedIsAccepted) {
  const std::string offered = complete("gpus ''");
  EXPECT_THAT(offered, HasSubstr("rtx-4090"));
  EXPECT_EQ(cuvet("gpus " + offered).err, "");
}

TEST_F(Installed, TheRecipeGatesAWheel) {
  must(std::string("mkdir -p p p-1.dist-info && touch p-1.dist-info/{WHEEL,METADATA} && cp ") +
       example_library +
       " p && zip -qr new.whl p p-1.dist-info && cp p/libsaxpy.so p/libmore.so && " +
       "zip -qr old.whl p p-1.dist-info");
  const std::string gate = "GITHUB_STEP_SUMMARY=sum.md " CUVET_SOURCE "/examples/gate-wheel.sh ";
  write("cuvet.toml", "gpu = ['a100', 'h100']\ndriver = 580\n");
  EXPECT_EQ(shell(gate + "new.whl new.whl").exit_code, 0);
  EXPECT_EQ(shell(gate + "new.whl old.whl").exit_code, 1);
  EXPECT_THAT(read("sum.md"), HasSubstr("libmore.so"));
  write("cuvet.toml", "gpu = 'h100'\ndriver = 570\n");
  EXPECT_EQ(shell(gate + "new.whl new.whl").exit_code, 1);
}

TEST(Api, ChecksEveryGpuWithEveryDriver) {
  const auto result =
      api::check({example_library}, {.gpus = {"h100", "b200"}, .drivers = {"570", "580"}});
  Strings verdicts;
  for (const auto& one : result.targets)
    verdicts.push_back(one.arch + " " + one.driver + " " + std::string(to_string(one.verdict)));
  EXPECT_THAT(verdicts, ElementsAre("sm_90 570 fails", "sm_90 580 runs", "sm_100 570 fails",
                                    "sm_100 580 jit"));
  EXPECT_EQ(result.findings.at(0).rule, "driver-too-old-for-cuda");
  EXPECT_EQ(result.targets[1].files.at(0).path, example_library);
  EXPECT_EQ(api::check({example_library}, {.gpus = {"h100"}}).targets[0].oldest_driver, "580");
  EXPECT_THROW(api::check({example_library}, {}), std::runtime_error);
  EXPECT_THROW(api::inspect({"/no/such/file"}), std::runtime_error);
}

TEST(Api, GivesOccupancyOrTheErrorOfTheLaunch) {
  EXPECT_EQ(api::occupancy("h100", {.threads = 128, .registers = 32}).fraction, 1);
  EXPECT_EQ(api::occupancy("h100", {.threads = 1024, .registers = 128}).launch_error, 701);
  EXPECT_EQ(api::occupancy("h100", {.threads = 2048}).launch_error, 1);
  EXPECT_THROW(api::occupancy("h100", {}), std::runtime_error);
  EXPECT_THROW(api::occupancy("ampere", {.threads = 32}), std::runtime_error);
  EXPECT_THROW(api::occupancy("sm_130", {.threads = 32}), std::runtime_error);
}

}  // namespace
}  // namespace cuvet::test
