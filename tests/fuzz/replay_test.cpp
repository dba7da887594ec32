#include <gtest/gtest.h>

#include "base/path.h"
#include "fuzz/target.h"
#include "support/property.h"
#include "support/sandbox.h"

namespace cuvet::fuzz {

// NOLINTNEXTLINE(readability-identifier-naming)
void PrintTo(const FuzzTarget& target, std::ostream* out) { *out << target.name; }

namespace {

class Fuzz : public testing::TestWithParam<FuzzTarget> {};

TEST_P(Fuzz, SeedsMutationsAndEarlierFindsPass) {
  const FuzzTarget& target = GetParam();
  const DiskTree found(join_path(CUVET_SOURCE "/tests/fuzz/found", target.name));
  for (const std::string& name : found.names_in("/")) {
    Buffer buffer;
    EXPECT_NO_THROW(target.run(found.open("/" + name).read_all(buffer).view())) << name;
  }

  const Seeds seeds = target.seeds();
  ASSERT_GE(seeds.size(), 2);
  for (const std::string& seed : seeds) {
    ASSERT_FALSE(seed.empty());
    target.run(seed);
  }
  test::for_all(20, [&](test::Dice& dice) { target.run(dice.mutate(dice.pick(seeds))); });
}

INSTANTIATE_TEST_SUITE_P(Targets, Fuzz, testing::ValuesIn(all_targets()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace cuvet::fuzz
