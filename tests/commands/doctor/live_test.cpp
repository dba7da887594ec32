// `doctor` on this machine, with stand-ins for the driver's libraries.

#include "support/sandbox.h"

namespace cuvet::test {
namespace {

class DoctorLive : public Sandbox {
 protected:
  void SetUp() override {
    if (cuvet("doctor --no-probe").out.rfind("no-gpu", 0) != 0)
      GTEST_SKIP() << "this machine's own GPU would mix with the stand-ins";
  }

  // `settings` are the variables of tests/fixtures/doctor/sick_driver.cpp.
  Reported with_driver(const std::string& settings, const std::string& flags = "") const {
    const Ran run = shell(fmt::format("LD_LIBRARY_PATH={} {} cuvet doctor --format json {}",
                                      fixture("doctor"), settings, flags));
    return {run.exit_code, nlohmann::json::parse(run.out)};
  }

  static Strings kernels(const Reported& run) {
    Strings outcomes;
    for (const auto& link : run.json["chain"])
      if (link["test"] == "kernel") outcomes.push_back(link["outcome"]);
    return outcomes;
  }
};

TEST_F(DoctorLive, AWorkingChainIsHealthy) {
  const Reported run = with_driver("READ_LINK=1 READ_SLOWDOWN=4", "--save node.json");
  EXPECT_THAT(run.findings(), IsEmpty());
  EXPECT_THAT(kernels(run), ElementsAre("passed", "passed"));
  const auto node = nlohmann::json::parse(read("node.json"));
  EXPECT_EQ(node["driver"], "580.65.06");
  EXPECT_EQ(node["gpus"][0]["count"], 2);
  EXPECT_THAT(node.dump(), Not(HasSubstr("1654321")));
}

TEST_F(DoctorLive, FaultsOfTheChainAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"cuInit=34", "error[stub-libcuda]"},
      {"cuInit=802", "error[fabric-manager-not-running]"},
      {"cuInit=804", "error[compat-lib-unsupported-gpu]"},
      {"cuInit=3", "error[cause-unknown]"},
      {"CUDA_VISIBLE_DEVICES=", "error[gpus-hidden]"},
      {"CUDA_VISIBLE_DEVICES=7", "error[gpus-hidden]"},
      {"nvmlInit=18 cuInit=804", "error[driver-library-mismatch]"},
      {"nvmlDeviceGetHandleByIndex=15 cuLaunchKernel=719", "error[gpu-off-bus]"},
      {"cuLaunchKernel=214", "error[ecc-uncorrectable]"},
      {"READ_WORD=1", "error[cause-unknown]"},
      {"READ_ECC=2", "warning[ecc-uncorrectable]"},
      {"READ_REMAP=1", "error[row-remap-failed]"},
      {"READ_SLOWDOWN=0x48", "warning[thermal-throttle]"},
      {"READ_SLOWDOWN=0x88", "warning[power-brake]"},
      {"READ_LINK=1 READ_LOAD=97", "warning[pcie-link-degraded]"}};
  for (const auto& [settings, finding] : cases)
    EXPECT_THAT(with_driver(settings).faults(), ElementsAre(finding)) << settings;
}

TEST_F(DoctorLive, AGpuThatHangsOrCrashesDoesNotStopTheRest) {
  const Reported hung = with_driver("cuLaunchKernel=hang", "--timeout 2");
  EXPECT_THAT(kernels(hung), ElementsAre("failed", "passed"));
  EXPECT_THAT(hung.message("cause-unknown"), HasSubstr("cuLaunchKernel did not return within 2 s"));
  EXPECT_THAT(with_driver("nvmlInit=crash").message("cause-unknown"),
              HasSubstr("nvmlInit crashed"));
}

TEST_F(DoctorLive, AGpuOfSomeoneElseIsNoFault) {
  const Reported run = with_driver("cuDevicePrimaryCtxRetain=46 nvmlDeviceGetHandleByIndex=4");
  EXPECT_THAT(run.findings(), IsEmpty());
  EXPECT_THAT(kernels(run), ElementsAre("skipped", "passed"));
}

}  // namespace
}  // namespace cuvet::test
