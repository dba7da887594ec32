#include "commands/diff/releases.h"
#include "support/forge.h"

namespace cuvet::test {
namespace {

std::string gpu_release(const std::string& name) { return fixture("diff/release" + name); }

TEST_F(Diff, FindsGpusThatLostSupport) {
  write("old.so", forge_library({"70 80 90 ptx90@8.0"}));
  write("new.so", forge_library({"80 100 ptx80@8.0"}));
  const Reported got = report("diff old.so new.so");
  EXPECT_EQ(got.exit_code, 1);
  EXPECT_THAT(got.message("gpu-lost"), HasSubstr("sm_70 sm_75: runs to fails"));
  EXPECT_THAT(got.message("gpu-now-jit"), HasSubstr("sm_90: runs to jit"));
  EXPECT_THAT(got.message("gpu-gained"), HasSubstr("sm_100"));
  EXPECT_EQ(got.json["sizes"][0]["target"], "sm_70");
  EXPECT_EQ(got.json["sizes"][0]["new"], 0);
  EXPECT_THAT(report("diff old.so new.so --gpu a100").faults(), IsEmpty());

  write("cpu.so", forge_elf({}));
  EXPECT_THAT(report("diff old.so cpu.so").message("gpu-lost"), HasSubstr("to no-gpu-code"));
}

TEST_F(Diff, JudgesNvidiasLibrariesAsCheckDoes) {
  // Only the inputs of the device link have PTX, which is no way forward for NVIDIA's own.
  for (const char* name : {"libown.so.2", "libnccl.so.2"}) {
    write(fmt::format("old/{}", name), forge_library({"75 80 90"}));
    write(fmt::format("new/{}", name),
          forge_elf({{".nv_fatbin", forge_fatbin("75 80")},
                     {"__nv_relfatbin", forge_fatbin("75 80 ptx80@8.0")}}));
  }
  EXPECT_THAT(report("check new/libown.so.2 --gpu h100 --driver 580").verdicts(),
              ElementsAre("jit"));
  EXPECT_THAT(report("diff old/libown.so.2 new/libown.so.2 --gpu h100").message("gpu-now-jit"),
              HasSubstr("sm_90: runs to jit"));
  EXPECT_THAT(report("check new/libnccl.so.2 --gpu h100 --driver 580").verdicts(),
              ElementsAre("fails"));
  EXPECT_THAT(report("diff old/libnccl.so.2 new/libnccl.so.2 --gpu h100").message("gpu-lost"),
              HasSubstr("sm_90: runs to fails"));
}

TEST_F(Diff, OfAWheelsPrivateCopiesOnlyTheDemandsOnTheMachineCount) {
  build_broken();
  write("old/k.libs/libgpu-0123abcd.so.1", forge_library({"70 80"}));
  write("new/k.libs/libgpu-4567abcd.so.2", forge_library({"80"}));
  must(
      R"(mv old/libapi.so old/k.libs/libapi.0123abcd.so; mv new/libapi.so new/k.libs/libapi.4567abcd.so
          for side in old new; do
            (cd $side; mkdir k-1.dist-info; echo 'Name: k' >k-1.dist-info/METADATA; zip -qr k.whl k*)
          done)");
  EXPECT_THAT(report("diff old/k.whl new/k.whl").faults(), ElementsAre("error[gpu-lost]"));
  EXPECT_THAT(cuvet("diff old/k.whl new/k.whl").out, HasSubstr("\n  k.libs/libgpu-4567abcd.so.2 "));
  EXPECT_THAT(report("diff old/k.libs/libapi* new/k.libs/libapi*").faults(),
              Contains("error[symbol-removed]"));
}

TEST_F(Diff, ANeedIsMetByAFileOfThatNameInTheRelease) {
  build("", "int f(void) { return 1; }");
  must(R"(gcc -shared -nostdlib -xc /dev/null -o new/libz.0123abcd.so -Wl,-soname,libz.so.1
          patchelf --add-needed libz.0123abcd.so new/libapi.so)");
  const Reported got = report("diff old new");
  EXPECT_THAT(got.findings(), Contains("note[needed-changed]"));
  EXPECT_THAT(got.faults(), IsEmpty());
}

TEST_F(Diff, FindsARaisedDriver) {
  write("old.so", forge_library({"ptx80@8.0"}));
  write("new.so", forge_library({"ptx80@8.7"}));
  EXPECT_THAT(report("diff old.so new.so --gpu a100").message("driver-raised"),
              HasSubstr("sm_80: driver 525 to 570"));
  EXPECT_EQ(cuvet("diff old.so new.so --driver 550").exit_code, 1);
  EXPECT_EQ(cuvet("diff old.so new.so --driver 570,580").exit_code, 0);
}

TEST_F(Diff, ComparesKernelsAndDeviceVariables) {
  for (const std::string kind : {".cubin", ".ptx"}) {
    const Reported got = report("diff " + gpu_release("1" + kind) + " " + gpu_release("2" + kind));
    EXPECT_THAT(got.message("kernel-removed"), testing::EndsWith("\ndropped"));
    EXPECT_THAT(got.message("kernel-added"), testing::EndsWith("\nintroduced"));
    EXPECT_THAT(got.message("kernel-parameters-changed"), HasSubstr("(8@0, 8@8) to (16@0, 8@16)"));
    EXPECT_THAT(got.message("kernel-parameters-changed"), HasSubstr("now overloaded(long*)"));
    EXPECT_THAT(got.message("launch-bounds-changed"), HasSubstr("bounded: at most 512 to 128"));
    EXPECT_THAT(got.message("device-global-changed"),
                testing::EndsWith("counters: 16 to 32 bytes"));
    EXPECT_THAT(got.json["changes"].dump(), Not(HasSubstr("steady")));

    must("cuvet diff " + gpu_release("1" + kind) + " --save old.json");
    EXPECT_EQ(report("diff old.json " + gpu_release("2" + kind)).findings(), got.findings());
  }
}

TEST_F(Diff, FindsKernelsThatRegressed) {
  const Reported got = report("diff " + gpu_release("1.cubin") + " " + gpu_release("2.cubin"));
  EXPECT_THAT(got.message("kernel-regressed"), HasSubstr("1024 to 48000, occupancy 100% to 50%"));
  EXPECT_THAT(got.message("kernel-regressed"), HasSubstr("spill instructions 0 to "));
  EXPECT_THAT(report("diff " + gpu_release("2.cubin") + " " + gpu_release("1.cubin")).faults(),
              Not(Contains("warning[kernel-regressed]")));
}

TEST_F(Diff, ReadsOneDeclarationFromPtxAndFromItsCubin) {
  const Reported got =
      report("diff " + gpu_release("2.ptx") + " " + gpu_release("2.cubin") + " --gpu h100");
  EXPECT_THAT(got.findings(), ElementsAre("note[gpu-gained]"));
}

}  // namespace
}  // namespace cuvet::test
