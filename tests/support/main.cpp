#include <gmock/gmock.h>

#include <cstdio>

#include "support/reported_rules.h"

namespace {

// Only a run of every test can be expected to meet every rule.
class WholeSuite : public testing::Environment {
  void TearDown() override {
#ifdef CUVET_EVERY_TEST_FOLDER
    const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
    if (tests.test_to_run_count() == tests.total_test_count())
      cuvet::test::expect_every_rule_reported();
#endif
  }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  testing::AddGlobalTestEnvironment(new WholeSuite);
  const int status = RUN_ALL_TESTS();
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  std::printf("%d passed, %d failed, %d skipped\n", tests.successful_test_count(),
              tests.failed_test_count(), tests.skipped_test_count());
  return status;
}
