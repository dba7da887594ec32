#include <regex>

#include "support/forge.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

using Check = Sandbox;
const std::string saxpy = CUVET_BUILD "/examples/libsaxpy.so";

TEST_F(Check, ShowsTheMatrixThenEachCauseOnce) {
  write("lib/libprovider.so", forge_library({"75 80 90a 100a 120a", "90a"}));
  write("lib/libextra.so", forge_library({"75 80 90a 100a 120a"}));
  const Ran run = cuvet("check lib --gpu h100,b300 --driver 570,580");
  EXPECT_EQ(run.exit_code, 1);
  expect_golden(run.out, "check/no_kernel_image.txt");
}

TEST_F(Check, ExplainsPtxNewerThanTheDriver) {
  write("ptx_only.so", forge_library({"80 ptx80@8.8"}));
  const Ran run = cuvet("check ptx_only.so --gpu h100 --driver 535,575");
  EXPECT_EQ(run.exit_code, 1);
  expect_golden(run.out, "check/ptx_too_new.txt");
}

TEST_F(Check, ExplainsAnImageThatTheDriverCannotRead) {
  write("new.so", forge_library({"90@130"}));
  write("packed.so", forge_library({"90@120/zstd"}));
  const Reported newer = report("check new.so --gpu h100 --driver 570,580");
  EXPECT_THAT(newer.verdicts(), ElementsAre("fails", "runs"));
  EXPECT_THAT(newer.message("image-too-new"), HasSubstr("comes from CUDA 13"));
  const Reported packed = report("check packed.so --gpu h100 --driver 535,550");
  EXPECT_THAT(packed.verdicts(), ElementsAre("fails", "runs"));
  EXPECT_THAT(packed.fix("image-too-new"), HasSubstr("driver 550"));
}

TEST_F(Check, AnObjectOfLinkTimeCodeIsUnknown) {
  const Reported run = report("check " + fixture("scale.lto.o") + " --gpu a100,h100 --driver 580");
  EXPECT_THAT(run.verdicts(), ElementsAre("fails", "unknown"));
  EXPECT_THAT(run.faults(), Contains("warning[unknown-image]"));
}

TEST_F(Check, TheReadmeShowsWhatItsExamplePrints) {
  const auto words = [](const std::string& text) {
    return std::regex_replace(text, std::regex(R"(\s+)"), " ");
  };
  const std::string readme = read_file(CUVET_SOURCE "/README.md");
  const auto between = [&](const std::string& start, const std::string& end) {
    const size_t from = readme.find(start) + start.size();
    return readme.substr(from, readme.find(end, from) - from);
  };
  const std::string shown = between("\n\n```\n", "...\n```");
  ASSERT_THAT(shown, HasSubstr("fix: "));
  must("ln -s " CUVET_BUILD " build");
  const Ran run = cuvet("check " + between("\ncuvet check ", "\n"));
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(words(run.out), testing::StartsWith(words(shown)));
}

TEST_F(Check, WithoutATargetShowsWhatIsSupported) {
  if (shell("nvidia-smi -L").exit_code == 0) GTEST_SKIP() << "this machine has a GPU";
  write("lib.so", forge_library({"70 80 ptx80@8.7"}));
  const Ran run = cuvet("check lib.so");
  EXPECT_EQ(run.exit_code, 0);
  expect_golden(run.out, "check/survey.txt");
}

TEST_F(Check, NamesTheOldestDriverThatWouldDo) {
  write("lib.so", forge_library({"70 ptx70@8.4"}));
  const auto targets = report("check lib.so --gpu v100,h100").json["targets"];
  EXPECT_EQ(targets[0]["driver"], "580");
  EXPECT_EQ(targets[0]["oldest_driver"], "525");
  EXPECT_EQ(targets[1]["oldest_driver"], "550");
}

TEST_F(Check, FindsARuntimeThatIsTooNewStaticOrShared) {
  const Reported linked_in = report("check " + saxpy + " --gpu 'h100 pcie' --driver 470,520,580");
  EXPECT_THAT(linked_in.verdicts(), ElementsAre("unsupported", "fails", "runs"));
  EXPECT_THAT(linked_in.faults(), ElementsAre("error[driver-too-old-for-cuda]"));
  EXPECT_THAT(linked_in.message("driver-too-old-for-cuda"), HasSubstr("error 35"));

  must(
      "echo 'int f;' >f.c; gcc -shared f.c -o libcudart.so.13 -Wl,-soname,libcudart.so.13\n"
      "gcc -shared f.c -o user.so -Wl,--no-as-needed,-rpath,'$ORIGIN' libcudart.so.13");
  EXPECT_THAT(report("check user.so --gpu h100 --driver 575").fix("driver-too-old-for-cuda"),
              HasSubstr("driver 580 or later"));
}

TEST_F(Check, AnUnsupportedPairIsAnErrorOnlyIfAllAre) {
  write("lib.so", forge_library({"70 100 ptx100"}));
  EXPECT_THAT(report("check lib.so --gpu v100,rubin --driver 580").findings(),
              ElementsAre("note[gpu-too-new]"));
  EXPECT_THAT(report("check lib.so --gpu v100,rubin --driver 590").findings(),
              ElementsAre("error[gpu-too-new]", "error[gpu-too-old]"));
}

TEST_F(Check, FollowsTheJitVariables) {
  write("lib.so", forge_library({"80 ptx80"}));
  EXPECT_THAT(report("check lib.so --gpu h100").findings(), ElementsAre("note[needs-jit]"));
  EXPECT_THAT(
      report("check lib.so --gpu h100 --env CUDA_DISABLE_PTX_JIT=1").message("jit-disabled"),
      HasSubstr("error 223"));
  EXPECT_THAT(report("check lib.so --gpu a100 --env CUDA_FORCE_PTX_JIT=1").verdicts(),
              ElementsAre("jit"));
}

TEST_F(Check, StrictRaisesSpecialisedModules) {
  write("lib.so", forge_library({"80 90 ptx90", "90a"}));
  EXPECT_THAT(report("check lib.so --gpu a100").findings(), ElementsAre("note[unusable-modules]"));
  EXPECT_THAT(report("check lib.so --gpu a100 --strict").findings(),
              ElementsAre("error[no-kernel-image]"));
}

TEST_F(Check, AnUnknownArchitectureIsAWarningNotAGuess) {
  write("lib.so", forge_library({"90 ptx90"}));
  const Reported run = report("check lib.so --gpu sm_130");
  EXPECT_THAT(run.verdicts(), ElementsAre("unknown"));
  EXPECT_THAT(run.findings(), ElementsAre("warning[unknown-target]"));
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_EQ(cuvet("check lib.so --gpu sm_130 --fail-on warning").exit_code, 1);
}

TEST_F(Check, ThePrintedFlagsRepairTheBuild) {
  const std::string compile = "nvcc -fatbin " CUVET_SOURCE "/tests/fixtures/scale.cu -o k.fatbin ";
  must(compile + "-gencode arch=compute_100a,code=sm_100a");
  const std::string check = "check k.fatbin --gpu rtx4090,b200,b300,rubin --strict";
  const std::string fix = report(check).fix("no-kernel-image");
  std::smatch flags;
  ASSERT_TRUE(std::regex_search(fix, flags, std::regex("nvcc: +(.*)"))) << fix;
  must(compile + flags[1].str());
  EXPECT_THAT(report(check).verdicts(), ElementsAre("runs", "runs", "runs", "runs"));
}

TEST_F(Check, ADamagedFileDoesNotStopTheScan) {
  const std::string whole = forge_library({"90 ptx90"});
  write("lib/a_cut.so", whole.substr(0, whole.size() - 20));
  write("lib/b_pointer.so", "version https://git-lfs.github.com/spec/v1\n");
  write("lib/c_good.so", whole);
  write("lib/d_script.so", "INPUT(c_good.so)\n");
  const Reported run = report("check lib --gpu h100");
  EXPECT_THAT(run.findings(), ElementsAre("error[damaged-file]", "error[damaged-file]"));
  EXPECT_THAT(run.message("damaged-file"), testing::ContainsRegex("at offset 0x[0-9a-f]+"));
  EXPECT_EQ(run.json["targets"][0]["files"].size(), 3);
  EXPECT_EQ(run.json["targets"][0]["files"][2]["verdict"], "runs");
}

TEST_F(Check, SaysWhenThereIsNothingToCheck) {
  write("docs/notes.txt", "hello");
  for (const std::string path : {"docs", "docs/notes.txt"}) {
    const Reported run = report("check --gpu h100 " + path);
    EXPECT_EQ(run.exit_code, 0);
    EXPECT_THAT(run.verdicts(), ElementsAre("no-gpu-code"));
    EXPECT_THAT(run.message("no-gpu-code"), HasSubstr("nothing to check"));
  }
  const Ran missing = cuvet("check nowhere.so --gpu h100");
  EXPECT_EQ(missing.exit_code, 2);
  EXPECT_EQ(missing.err, "cuvet: nowhere.so: No such file or directory\n");
}

TEST_F(Check, ReadsALinkedFileOnceAndSurvivesLoopsAndFifos) {
  write("lib/real.bin", forge_library({"90 ptx90"}));
  write("elsewhere/other.so", forge_library({"80"}));
  must(
      "cd lib; ln -s real.bin a.so; ln real.bin z.so; ln -s loop loop; ln -s . self; mkfifo pipe; "
      "ln -s ../elsewhere out");
  const Reported run = report("check lib lib/a.so --gpu h100");
  EXPECT_THAT(run.findings(), ElementsAre("note[unfollowed-link]"));
  ASSERT_EQ(run.json["targets"][0]["files"].size(), 1);
  EXPECT_EQ(run.json["targets"][0]["files"][0]["path"], "lib/real.bin");
  EXPECT_EQ(cuvet("check lib/pipe --gpu h100").exit_code, 2);
}

TEST_F(Check, ReadsPtxAsTheDriverDoes) {
  must("cp " + fixture("scale.ptx") +
       " plain; sed 's/$/\\r/' plain >crlf; iconv -t UTF-16 crlf >wide\n"
       "printf '\\xef\\xbb\\xbf' | cat - plain >marked; tr '\\n' '\\r' <plain >cr");
  for (const std::string name : {"plain", "crlf"})
    EXPECT_THAT(report("check --gpu t4,h100 " + name).verdicts(), ElementsAre("fails", "jit"))
        << name;
  for (const std::string name : {"wide", "marked", "cr"}) {
    const Reported run = report("check --gpu h100 " + name);
    EXPECT_NE(run.exit_code, 0) << name;
    EXPECT_THAT(run.verdicts(), testing::Not(testing::Contains("jit"))) << name;
    EXPECT_THAT(run.message("damaged-file"), HasSubstr("the driver refuses PTX")) << name;
  }
}

TEST_F(Check, VerifyReportsWhereTheDriverDiffers) {
  write("lib.so", forge_library({"90 ptx90", "90"}));
  const std::string verify =
      "LD_LIBRARY_PATH=" + fixture("fake_driver") + " cuvet check lib.so --verify";
  EXPECT_EQ(shell(verify).exit_code, 0);
  const Ran refused = shell("FAKE_LOAD_RESULT=209 " + verify);
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.out, HasSubstr("differs from the prediction on 2 of 2 fatbins"));
}

TEST_F(Check, VerifyAgreesWithARealDriver) {
  const Ran run = cuvet("check --verify " + saxpy);
  if (run.exit_code == 2 && run.err.find("needs a GPU") != std::string::npos)
    GTEST_SKIP() << "needs a GPU";
  EXPECT_THAT(run.out, HasSubstr("not as predicted"));
  EXPECT_THAT(run.out, Not(HasSubstr("prediction-differs")));
}

TEST_F(Check, BareLtoIrIsNotDamage) {
  write("lib/device.ltoir.fatbin", "\xed\x43\x4e\x7f" + std::string(100, '\1'));
  write("lib/lib.so", forge_library({"90 ptx90"}));
  EXPECT_THAT(report("check lib --gpu h100").findings(), IsEmpty());
  EXPECT_THAT(report("check lib/device.ltoir.fatbin --gpu h100").verdicts(),
              ElementsAre("unknown"));
}

TEST_F(Check, ADriverOlderThanTheModelIsAWarning) {
  write("lib.so", forge_library({"90 ptx90@8.0"}));
  const Reported run = report("check lib.so --gpu 'h200,h200 nvl' --driver 535");
  EXPECT_THAT(run.verdicts(), ElementsAre("runs", "runs"));
  EXPECT_THAT(run.findings(), ElementsAre("warning[gpu-too-new]"));
  EXPECT_THAT(report("check lib.so --gpu 'h200 nvl' --driver 565").findings(), IsEmpty());
}

TEST_F(Check, JetsonsHaveDriversOfTheirOwn) {
  write("k.ptx", forge_ptx("87", "8.4"));
  EXPECT_THAT(report("check k.ptx --gpu orin --driver 540.2.0,540.4.0").verdicts(),
              ElementsAre("fails", "jit"));
  EXPECT_THAT(report("check k.ptx --gpu orin --driver 540.2.0").fix("ptx-too-new"),
              HasSubstr("JetPack"));
  write("k.fatbin", forge_fatbin("53@129"));
  EXPECT_THAT(report("check k.fatbin --gpu 'jetson nano'").verdicts(), ElementsAre("fails"));
  write("thor.fatbin", forge_fatbin("101"));
  EXPECT_THAT(report("check thor.fatbin --gpu b300,sm_110").verdicts(),
              ElementsAre("fails", "runs"));
}

TEST_F(Check, TheFrameworksTableHasVoltaAndEarlyCuda13) {
  const std::string table = cuvet("frameworks").out;
  EXPECT_THAT(table, testing::ContainsRegex("2.9 and 2.10 +12.8 .*(7.0|sm_70)"));
  EXPECT_THAT(table, testing::ContainsRegex("0.7.2 and later +13"));
}

TEST_F(Check, StrictFindsKernelsThatOnlySomeTargetsHave) {
  write("k.cu", R"(__device__ int counter;
template <int N> __global__ void scale(float* p) { p[threadIdx.x] *= N + counter; }
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
constexpr int width = 4;
#else
constexpr int width = 8;
#endif
void run(float* p) { scale<width><<<1, 32>>>(p); })");
  must(
      "nvcc -shared -Xcompiler -fPIC k.cu -gencode arch=compute_80,code=sm_80 "
      "-gencode arch=compute_90,code=sm_90 -o both.so");
  const auto missing = [&](const std::string& arguments) {
    return report("check " + arguments).findings();
  };
  const std::string fault = "error[missing-kernel]";
  EXPECT_THAT(missing("both.so --gpu a100 --strict"), Contains(fault));
  EXPECT_THAT(missing("both.so --gpu h100 --strict"), Not(Contains(fault)));
  EXPECT_THAT(missing("both.so --gpu a100"), Not(Contains(fault)));
  EXPECT_THAT(cuvet("check both.so --gpu a100 --strict").out,
              HasSubstr("on sm_80, void scale<8>(float*)\n"));
}

TEST_F(Check, OldCubinsInANewLibraryProveNothingOfOldDrivers) {
  write("libfft.so", forge_elf({{".nv_fatbin", forge_fatbin("75@130", 0)},
                                {".ldata", forge_fatbin("90@118 ptx90@7.8")}}));
  const Reported run = report("check libfft.so --gpu h100 --driver 575,580");
  EXPECT_THAT(run.verdicts(), ElementsAre("unknown", "runs"));
  EXPECT_THAT(run.fix("unknown-target"), HasSubstr("driver 580"));
}

}  // namespace
}  // namespace cuvet::test
