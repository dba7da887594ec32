// `gpus` and `explain`.

#include <set>

#include "base/text.h"
#include "commands/registry/registry.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

using Reference = Sandbox;

TEST_F(Reference, GpusStandSideBySideWithTheirBuildFlags) {
  expect_golden(cuvet("gpus v100 h100 rubin --price h100=25000").out, "gpus/compare.txt");
}

TEST_F(Reference, AMisspeltGpuGetsASuggestion) {
  const Ran run = cuvet("gpus h1000");
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_THAT(run.err, HasSubstr("did you mean 'h100'"));
}

TEST_F(Reference, AnOverlayTeachesANewGpu) {
  EXPECT_EQ(report("gpus sm_130").json["gpus"][0]["generation"], "unknown");
  write("next.toml", R"(
    gpu = [{ name = "X100", capability = "13.0" }]
    [[architecture]]
    capability = "13.0"
    name = "Next"
    first_toolkit = "13.5"
    warps_per_sm = 16
    blocks_per_sm = 8
    registers_per_sm = 65536
    registers_per_block = 65536
    shared_kib_per_sm = 100
    shared_kib_per_block = 99
    reserved_shared = 1024
    shared_unit = 128
    fp32_lanes = 128)");
  EXPECT_EQ(report("gpus x100 --data next.toml").json["gpus"][0]["threads_per_sm"], 512);
  write("bad.toml", "\n[[gpu]]\nname = 'X'\n");
  EXPECT_EQ(cuvet("gpus --data bad.toml").err, "cuvet: bad.toml:2: 'capability' is missing\n");
}

TEST_F(Reference, AnOverlaysImpossibleNumbersAreRefused) {
  for (const char* setting : {"fp32 = nan", "watts = inf", "sms = -1", "first_driver = -1"}) {
    write("bad.toml", fmt::format("[[gpu]]\nname = 'X'\ncapability = '9.0'\n{}\n", setting));
    EXPECT_THAT(cuvet("gpus --data bad.toml").err,
                testing::AllOf(HasSubstr("bad.toml:4: "), HasSubstr("is out of range")))
        << setting;
  }
}

TEST_F(Reference, ExplainsRulesAndErrorNumbers) {
  EXPECT_THAT(cuvet("explain ptx-too-new").out, HasSubstr("does not fall back"));
  EXPECT_THAT(cuvet("explain ptx-too-new").out, HasSubstr("driver 535 cannot compile"));
  EXPECT_EQ(report("explain gpu-lost").json["rules"][0]["example"],
            "1 GPU architecture lost support.\n  sm_70: runs to fails");
  EXPECT_THAT(cuvet("explain 209").out, HasSubstr("no kernel image is available"));
  EXPECT_THAT(cuvet("explain no-kernel-imag").err, HasSubstr("did you mean 'no-kernel-image'"));
}

TEST_F(Reference, EveryRuleIsRegisteredOnceAndHasAnExample) {
  const std::string defined = must(R"(grep -rhzoP 'constexpr Rule \w+\{\s*"\K[^"]+' )" CUVET_SOURCE
                                   R"(/src | tr '\0' ' ')");
  std::vector<std::string_view> registered;
  for (const RuleFamily& family : all_rules())
    for (const Rule* rule : family.rules) {
      registered.push_back(rule->id);
      EXPECT_NE(rule->example, "") << rule->id;
    }
  EXPECT_THAT(registered, testing::UnorderedElementsAreArray(split(defined, " ")));
  EXPECT_EQ(std::set(registered.begin(), registered.end()).size(), registered.size());
}

TEST_F(Reference, TheRulePageIsCurrent) {
  expect_golden(cuvet("explain --reference").out, "../../docs/rules.md");
}

TEST_F(Reference, WritingToStandardOutputByNameKeepsWhatIsThere) {
  must("echo first > log; cuvet explain 209 -o /dev/stdout >> log");
  EXPECT_THAT(read("log"), testing::StartsWith("first\nCUDA error 209"));
}

}  // namespace
}  // namespace cuvet::test
