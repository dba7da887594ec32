#include "report/figures.h"
#include "rules/health/usage_report.h"
#include "support/property.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

using watch::Reading;

watch::Sample sample_at(double time, std::optional<double> watts, std::optional<double> counter) {
  watch::Sample sample{.time = time};
  sample.value(Reading::power_watts) = watts;
  sample.value(Reading::energy_joules) = counter;
  return sample;
}

TEST(Usage, TheCounterReplacesEstimatesExceptAcrossItsReset) {
  watch::Usage usage;
  usage.add(sample_at(0, 100, 5000));
  usage.add(sample_at(1, 300, {}));
  EXPECT_EQ(usage.joules, 200);
  usage.add(sample_at(2, 300, 5450));
  EXPECT_EQ(usage.joules, 450);
  EXPECT_TRUE(usage.all_counted);
  usage.add(sample_at(4, 100, 7));
  usage.add(sample_at(5, {}, 157));
  EXPECT_EQ(usage.joules, 450 + 400 + 150);
  EXPECT_EQ(usage.mean_watts(), 200);
  EXPECT_FALSE(usage.all_counted);
}

TEST(Usage, EnergyIsTheCountersRiseHoweverSeldomItIsRead) {
  for_all(100, [](Dice& dice) {
    watch::Usage usage;
    double counter = 1000;
    const int steps = dice.between(1, 40);
    for (int i = 0; i <= steps; ++i) {
      counter += i > 0 ? dice.between(0, 700) : 0;
      const bool read = i == 0 || i == steps || dice.flip();
      usage.add(sample_at(i, dice.between(0, 700), read ? std::optional(counter) : std::nullopt));
    }
    require(usage.joules == counter - 1000 && usage.all_counted, "the rise");
  });
}

TEST(Usage, AStepCountsHalfForEachOfItsSamples) {
  watch::Usage usage;
  for (const auto& [time, reasons] : {std::pair{0, 1}, {2, 4}, {4, 4}, {10, 0}})
    usage.add({.time = time, .reasons = reasons});
  EXPECT_EQ(usage.slowed.seconds, 1 + 2 + 3);
  EXPECT_EQ(usage.share(usage.slowed), 0.6);
}

TEST(Usage, ALinkIsSlowOnlyIfItStaysSoUnderLoad) {
  const auto findings = [](double busy, double last_generation, double lanes) {
    watch::Usage usage;
    for (int i = 0; i < 10; ++i) {
      watch::Sample sample{.time = i};
      sample.value(Reading::busy_percent) = busy;
      sample.value(Reading::pcie_generation) = i < 9 ? 1 : last_generation;
      sample.value(Reading::max_pcie_generation) = 5;
      sample.value(Reading::pcie_lanes) = lanes;
      sample.value(Reading::max_pcie_lanes) = 16;
      usage.add(sample);
    }
    std::string text;
    for (const Finding& finding : watch::usage_findings(usage, catalog()))
      text += to_string(finding.severity);
    return text;
  };
  EXPECT_EQ(findings(0, 1, 4), "");
  EXPECT_EQ(findings(99, 5, 16), "");
  EXPECT_EQ(findings(99, 5, 8), "note");
  EXPECT_EQ(findings(99, 5, 4), "warning");
  EXPECT_EQ(findings(99, 1, 16), "warning");
}

TEST(Trend, StaysSmallAndKeepsItsSpike) {
  Trend trend;
  for (int i = 0; i < 100'000; ++i) trend.add(i, i == 54'321 ? 9 : 1);
  const std::vector<Point> peaks = trend.peaks();
  EXPECT_LE(peaks.size(), 512);
  EXPECT_THAT(peaks, Contains(testing::FieldsAre(54'321, 9, "")));
}

TEST(Figures, HaveThreeDigits) {
  EXPECT_THAT((Strings{figure(0.012345), figure(41.25, "W"), figure(99.96), figure(-12345.6),
                       figure({}), share_text(0.001), duration_text(0.00025), duration_text(7500)}),
              ElementsAre("0.0123", "41.2 W", "100", "-12,346", "", "<1%", "250 us", "2 h 05 min"));
}

}  // namespace
}  // namespace cuvet::test
