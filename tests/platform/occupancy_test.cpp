#include "platform/occupancy.h"

#include "support/kernel_tools.h"
#include "support/property.h"

namespace cuvet::test {
namespace {

const SmLimits& sm_of(int sm) { return catalog().architecture({sm})->limits; }

using OccupancyModel = Sandbox;

TEST_F(OccupancyModel, EqualsNvidiasHeaderOnEveryArchitectureThatItKnows) {
  std::string questions;
  std::vector<std::string> ours;
  for (const Architecture& each : catalog().architectures()) {
    if (each.arch.sm == 107) continue;  // The header is wrong for it.
    const SmLimits& sm = each.limits;
    for (const uint32_t threads : {1, 32, 65, 96, 128, 250, 384, 544, 800, 1024, 1025})
      for (const uint32_t registers : {0, 16, 32, 33, 40, 56, 65, 80, 96, 129, 168, 200, 255})
        for (const uint32_t shared : {0, 1, 3000, 7000, 20004, 49152, 49153, 101376,
                                      sm.shared_per_block, sm.shared_per_block + 1}) {
          const uint32_t barriers = ours.size() % 7 * 2;
          questions += fmt::format("{} {} {} {} {} {} {} {} {} {} {}\n", each.arch.capability(),
                                   sm.warps_per_sm * 32, sm.registers_per_sm,
                                   sm.registers_per_block, sm.shared_per_sm, sm.shared_per_block,
                                   sm.reserved_shared, threads, registers, shared, barriers);
          ours.push_back(fmt::format("{} {}",
                                     occupancy(sm, {threads, registers, shared, barriers}).blocks,
                                     best_block_size(sm, {1024, registers, shared, barriers})));
        }
  }
  write("questions", questions);
  const std::string answers = must(fixture("kernels/occupancy_oracle") + " < questions");
  const auto asked = split(questions, "\n");
  const auto theirs = split(answers, "\n");
  ASSERT_EQ(theirs.size(), ours.size());
  for (size_t i = 0; i < ours.size(); ++i) ASSERT_EQ(ours[i], theirs[i]) << asked[i];
}

TEST_F(OccupancyModel, RubinHolds1024ThreadsAnd16Blocks) {
  EXPECT_EQ(occupancy(sm_of(107), {32, 16}).blocks, 16);
  EXPECT_EQ(occupancy(sm_of(107), {1024, 16}).blocks, 1);
  EXPECT_EQ(occupancy(sm_of(100), {1024, 16}).blocks, 2);
}

TEST_F(OccupancyModel, NamesTheLimiterAndTheCarveOut) {
  const Occupancy found = occupancy(sm_of(90), {128, 32, 40000});
  EXPECT_EQ(found.blocks, 5);
  EXPECT_EQ(found.limiter, Limiter::shared_memory);
  EXPECT_EQ(found.carve_out, 228 * 1024);
  EXPECT_EQ(occupancy(sm_of(90), {256, 88, 10000}).carve_out, 32 * 1024);
  EXPECT_EQ(occupancy(sm_of(90), {32, 16, 0, 16}).limiter, Limiter::barriers);
}

TEST_F(OccupancyModel, TheNextStepIsReachedAndNothingLargerReachesIt) {
  for_all(500, [](Dice& dice) {
    const SmLimits& sm = dice.pick(catalog().architectures()).limits;
    const BlockDemand demand{uint64_t(dice.between(1, 1024)), uint32_t(dice.between(16, 255)),
                             uint64_t(dice.between(0, 60000))};
    const auto step = next_step(sm, demand);
    if (!step) return;
    const int now = occupancy(sm, demand).blocks;
    const auto blocks_with = [&](uint32_t more_registers, uint64_t more_bytes) {
      return occupancy(sm,
                       {demand.threads, step->registers.value_or(demand.registers) + more_registers,
                        step->shared.value_or(demand.shared) + more_bytes})
          .blocks;
    };
    require(blocks_with(0, 0) > now, "it fits more blocks");
    require(!step->registers || blocks_with(1, 0) == now, "no more registers would do");
    require(!step->shared || blocks_with(0, 1) == now, "no more bytes would do");
  });
}

// The driver gave these on an H100.
TEST_F(OccupancyModel, PredictsLaunchErrors) {
  const auto error = [](const KernelLaunch& launch) {
    const auto failure = launch_failure(sm_of(90), launch);
    return failure ? failure->error : 0;
  };
  EXPECT_EQ(error({.block = {1, 1, 65}}), 1);
  EXPECT_EQ(error({.grid = Dim3{1, 65536}}), 1);
  EXPECT_EQ(error({.block = {32, 4}, .required_block = Dim3{32, 4}}), 0);
  EXPECT_EQ(error({.block = {128}, .required_block = Dim3{32, 4}}), 1);
  EXPECT_EQ(error({.block = {1}, .required_block = Dim3{32, 4}}), 0);
  EXPECT_EQ(error({.block = {129}, .thread_bound = 128}), 1);
  EXPECT_EQ(error({.block = {32}, .grid = Dim3{3}, .cluster = Dim3{2}}), 912);
  EXPECT_EQ(error({.block = {32}, .shared = 232448}), 0);
  EXPECT_EQ(error({.block = {768}, .registers = 88}), 701);
  EXPECT_EQ(error({.block = {512}, .registers = 160, .shared = 252452}), 1);
}

}  // namespace
}  // namespace cuvet::test
