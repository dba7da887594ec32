#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "binary/gpu/fatbin.h"
#include "coverage/verdict.h"
#include "support/forge.h"
#include "support/property.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

// The index of the image that runs, or the error.
std::string choice(const std::string& images, Target on, JitSettings jit = {}) {
  const std::string bytes = forge_fatbin(images);
  const Fatbin fatbin = read_fatbin(File(Bytes(bytes)), 0);
  on.jit = jit;
  const Selection selection = select_image(fatbin.images, on);
  if (!selection.usable()) return fmt::format("error {}", static_cast<int>(selection.error));
  return fmt::format("image {}", selection.image - fatbin.images.data());
}

TEST(Selection, MatchesWhatDriver580DidOnHopper) {
  const Target hopper = target("h200", "580");
  EXPECT_EQ(choice("ptx90a 90", hopper), "image 1");
  EXPECT_EQ(choice("90 90a 90a", hopper), "image 1");
  EXPECT_EQ(choice("90@134", hopper), "image 0");
  EXPECT_EQ(choice("ptx75 ptx86 ptx80 ptx100", hopper), "image 1");
  EXPECT_EQ(choice("ptx90@9.2 ptx90@8.4", hopper), "image 1");
  EXPECT_EQ(choice("ptx90@8.4 ptx90@9.2", hopper), "error 222");
  EXPECT_EQ(choice("ptx80@8.4 ptx90@9.2", hopper), "error 222");
  EXPECT_EQ(choice("80 100 ptx100 lto90", hopper), "error 209");
  EXPECT_EQ(choice("90", hopper, {.forced = true}), "error 209");
  EXPECT_EQ(choice("90 ptx80", hopper, {.forced = true}), "image 1");
  EXPECT_EQ(choice("ptx90@9.2", hopper, {.disabled = true}), "error 223");
}

TEST(Selection, AppliesFormatFloorsToTheChosenImageOnly) {
  EXPECT_EQ(choice("90/lz4 100/zstd", target("h100", "535")), "image 0");
  EXPECT_EQ(choice("90/zstd", target("h100", "535")), "error 200");
  EXPECT_EQ(choice("90/zstd", target("h100", "550")), "image 0");
  EXPECT_EQ(choice("90@130", target("h100", "575")), "error 200");
}

class Verdicts : public Sandbox {
 protected:
  std::string verdict(const std::vector<ForgedSection>& sections, const Target& on,
                      Scrutiny scrutiny = Scrutiny::normal) const {
    write("lib.so", forge_elf(sections));
    const Inventories inventories = take_inventories(open_inputs({path("lib.so")}));
    const Modules modules(*all_binaries(inventories).at(0));
    return std::string(to_string(judge(modules, on, catalog(), scrutiny).verdict));
  }

  std::string verdict(const std::string& fatbins, const std::string& gpu,
                      const std::string& driver = "580") const {
    return verdict({{".nv_fatbin", fatbins}}, target(gpu, driver));
  }
};

TEST_F(Verdicts, ModulesForOtherGpusDoNoHarmUnlessStrict) {
  const std::string fatbins =
      forge_fatbin("80 90 100") + forge_fatbin("90a", 100) + forge_fatbin("100f", 100);
  for (const char* gpu : {"a100", "h100", "b200"}) EXPECT_EQ(verdict(fatbins, gpu), "runs") << gpu;
  EXPECT_EQ(verdict({{".nv_fatbin", fatbins}}, target("a100", "580"), Scrutiny::strict), "fails");
}

TEST_F(Verdicts, TheShareOfFunctionsDividesFailingFromDegraded) {
  const auto with_usable = [](int kernels) {
    return forge_fatbin("70 80 90", 100 - kernels) + forge_fatbin("70 80 90 ptx90", kernels);
  };
  EXPECT_EQ(verdict(with_usable(4), "b200"), "fails");
  EXPECT_EQ(verdict(with_usable(5), "b200"), "degraded");
}

TEST_F(Verdicts, EmptyFatbinsAreLeftOut) {
  EXPECT_EQ(verdict(forge_fatbin("52 ptx52@8.7", 0), "h100", "535"), "no-gpu-code");
  EXPECT_EQ(verdict(forge_fatbin("52 60 70 80", 0) + forge_fatbin("90"), "h100"), "runs");
}

TEST_F(Verdicts, PtxThatIsTooNewMattersOnlyAsTheWayForward) {
  const std::string core = forge_fatbin("70 80 90");
  EXPECT_EQ(verdict(core + forge_fatbin("ptx52@8.8"), "a100", "535"), "runs");
  EXPECT_EQ(verdict(core + forge_fatbin("60 ptx60@8.8 90"), "a100", "535"), "runs");
  EXPECT_EQ(verdict(core + forge_fatbin("70 ptx70@8.8"), "a100", "535"), "degraded");
  EXPECT_EQ(verdict({{".nv_fatbin", core + forge_fatbin("70 ptx70@8.8")}}, target("a100", "535"),
                    Scrutiny::vendor),
            "runs");
}

TEST_F(Verdicts, AProbeKernelIsMeantToFail) {
  const std::string text = ".version 9.5\n.target sm_75\n.entry nopHardwareDetection() { ret; }\n";
  write("probe.ptx", text);
  EXPECT_THAT(report("check probe.ptx --gpu t4 --driver 580").verdicts(),
              ElementsAre("no-gpu-code"));
}

TEST_F(Verdicts, ANewGpuLosesWhatTheNewestOldOneHad) {
  const std::string core = forge_fatbin("70 80 90 ptx90");
  EXPECT_EQ(verdict(core + forge_fatbin("70"), "b200"), "jit");
  EXPECT_EQ(verdict(core + forge_fatbin("90a"), "b200"), "degraded");
}

TEST_F(Verdicts, ADeviceLinkedModuleFallsBackOnThePtxOfItsInputs) {
  const auto linked_from = [](const std::string& inputs) {
    return std::vector<ForgedSection>{{".nv_fatbin", forge_fatbin("75 80")},
                                      {"__nv_relfatbin", inputs}};
  };
  const std::string with_ptx = forge_fatbin("75 80 ptx80@8.8");
  EXPECT_EQ(verdict(linked_from(with_ptx), target("h100", "580")), "jit");
  EXPECT_EQ(verdict(linked_from(with_ptx), target("h100", "535")), "fails");
  EXPECT_EQ(verdict(linked_from(with_ptx + forge_fatbin("75 80")), target("h100", "580")), "fails");
  EXPECT_EQ(verdict(linked_from(with_ptx), target("h100", "580"), Scrutiny::vendor), "fails");
}

TEST_F(Verdicts, SelfLoadedCodeRunsIfSomeIsUsable) {
  const std::vector<ForgedSection> cufft{
      {".nv_fatbin", forge_fatbin("75", 0)},
      {".ldata", forge_fatbin("ptx75") + zstd_frame(forge_cubin("90"))}};
  EXPECT_EQ(verdict(cufft, target("h100", "535")), "runs");
  EXPECT_EQ(verdict(cufft, target("b200", "580")), "jit");
  EXPECT_EQ(verdict(cufft, target("v100", "580")), "fails");
}

TEST_F(Verdicts, AreUnknownWhereTheEvidenceRunsOut) {
  EXPECT_EQ(verdict(forge_fatbin("90 ptx90"), "sm_130", "620"), "unknown");
  EXPECT_EQ(verdict(forge_fatbin("ptx90@10.0"), "h100", "700"), "unknown");
  EXPECT_EQ(verdict(forge_fatbin("80"), "sm_87"), "unknown");
  EXPECT_EQ(verdict(patched(forge_fatbin("90"), sizeof(ContainerHeader), uint16_t{0x100}), "h100"),
            "unknown");
}

TEST_F(Verdicts, NeverGetWorseWithANewerDriverAndNeverBlameAGpuThatWasBuiltFor) {
  for_all(150, [&](Dice& dice) {
    const auto gpu = dice.pick<std::string>({"75", "80", "89", "90"});
    const auto some_images = [&] {
      Strings words;
      for (int count = dice.between(1, 3); count > 0; --count)
        words.push_back(dice.pick<std::string>(
            {"70", "80", "90a", "100f", "ptx70@8.7", "ptx80@8.2", "ptx90@9.0"}));
      return joined(words, " ");
    };
    const Strings images{some_images(), some_images(), some_images()};
    std::string fatbins;
    std::string built_for_gpu;
    for (const std::string& words : images) {
      fatbins += forge_fatbin(words);
      built_for_gpu += forge_fatbin(fmt::format("{} {}", words, gpu));
    }
    const auto is_fine = [&](const char* driver) {
      return has(Strings{"runs", "jit"}, verdict(fatbins, gpu, driver));
    };
    require(!is_fine("535") || is_fine("580"), joined(images, "; "));
    require(verdict(built_for_gpu, gpu, "535") == "runs", joined(images, "; "));
  });
}

}  // namespace
}  // namespace cuvet::test
