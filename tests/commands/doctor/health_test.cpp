// `doctor` and `summarize` must say the same of one table of nvidia-smi.

#include "base/text.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

using testing::ElementsAreArray;

class OneJudge : public Sandbox {
 protected:
  // A row each second, for each stretch of {seconds, cells}.
  void expect_of_both(const std::string& columns,
                      const std::vector<std::pair<int, std::string>>& stretches,
                      const std::vector<std::string>& findings,
                      const std::string& name = "NVIDIA H100 PCIe") {
    std::string text = "timestamp, index, name, utilization.gpu [%], " + columns + "\n";
    int second = 0;
    for (const auto& [seconds, cells] : stretches)
      for (const int end = second + seconds; second < end; ++second)
        text += fmt::format("2026/03/01 {:02}:{:02}:{:02}.000, 0, {}, {}\n", second / 3600,
                            second / 60 % 60, second % 60, name, cells);
    write("log.csv", text);
    const Reported doctor = report("doctor log.csv");
    const Reported summary = report("summarize log.csv");
    EXPECT_THAT(doctor.findings(), ElementsAreArray(findings)) << stretches.back().second;
    ASSERT_EQ(summary.findings(), doctor.findings()) << stretches.back().second;
    for (size_t i = 0; i < findings.size(); ++i) {
      const auto& said = doctor.json["findings"][i];
      // Only `doctor` quotes lines after it.
      EXPECT_THAT(replace_all(said["message"].get<std::string>(), "#0", "0"),
                  testing::StartsWith(summary.json["findings"][i]["message"].get<std::string>()));
      EXPECT_EQ(said["fix"], summary.json["findings"][i]["fix"]);
    }
  }
};

TEST_F(OneJudge, OfTheLink) {
  const std::string link =
      "pcie.link.gen.current, pcie.link.gen.max, pcie.link.width.current, pcie.link.width.max";
  const std::string fast = "99 %, 5, 5, 16, 16";
  const std::string slow = "99 %, 1, 5, 16, 16";
  const std::string idle = "0 %, 1, 5, 16, 16";
  const std::vector<std::string> degraded{"warning[pcie-link-degraded]"};
  expect_of_both(link, {{10, fast}, {10, slow}}, degraded);
  expect_of_both(link, {{9000, fast}, {5, slow}, {20, idle}},
                 degraded);  // Past one read of the file.
  expect_of_both(link, {{1, slow}}, degraded);
  expect_of_both(link, {{5, idle}, {1, slow}, {10, fast}, {1, slow}, {5, idle}}, {});
  expect_of_both(link, {{9, "99 %, 5, 5, 8, 16"}}, {"note[pcie-link-degraded]"});
  expect_of_both(link, {{9, "99 %, 4, 4, 1, 16"}}, {}, "NVIDIA GH200 480GB");
}

TEST_F(OneJudge, OfTheClocks) {
  const std::string flag = "clocks_event_reasons.hw_slowdown";
  expect_of_both(flag, {{5, "99 %, Not Active"}, {5, "99 %, Active"}},
                 {"warning[hardware-slowdown]"});
  expect_of_both(flag, {{5, "99 %, Not Active"}, {1, "99 %, Active"}}, {});
  const std::string mask = "temperature.gpu, clocks_throttle_reasons.active";
  expect_of_both(mask, {{5, "99 %, 91, 0x00000000000000c8"}},
                 {"warning[thermal-throttle]", "warning[power-brake]"});
  expect_of_both(mask, {{5, "0 %, 40, 0x0000000000000020"}}, {});
}

TEST_F(OneJudge, RowsOfOneCommandAreOtherGpus) {
  write("log",
        "$ nvidia-smi --query-gpu=utilization.gpu,pcie.link.gen.current,pcie.link.gen.max "
        "--format=csv,noheader\n"
        "node7: 99 %, 5, 5\nnode7: 99 %, 1, 5\nnode7: 99 %, 5, 5\n");
  EXPECT_EQ(report("doctor log").finding("pcie-link-degraded")["targets"].dump(), R"(["#1"])");
}

}  // namespace
}  // namespace cuvet::test
