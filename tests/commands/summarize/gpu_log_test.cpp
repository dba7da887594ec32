#include "commands/summarize/captures.h"

namespace cuvet::test {
namespace {

TEST_F(Summarize, ThreeLogsOfOneRunAgree) {
  const Reported summary = report("summarize query.csv dmon.txt watch-v1.csv watch-v1.jsonl");
  EXPECT_THAT(summary.findings(), IsEmpty());
  const auto& captures = summary.json["captures"];
  for (const auto& capture : captures) {
    const auto& gpu = capture["gpus"][0];
    EXPECT_NEAR(gpu["mean_watts"], 232, 5) << capture["kind"];
    EXPECT_EQ(gpu["peak_memory_mib"], 2575);
    EXPECT_EQ(gpu["readings"]["celsius"]["max"], 48);
    EXPECT_EQ(gpu["readings"]["sm_clock_mhz"]["max"], 1980);
    EXPECT_EQ(gpu["throttled_share"], 0);
  }
  EXPECT_EQ(captures[1]["gpus"][0]["joules"],
            128 / 2.0 + 126 + 73 + 72 + 314 + 378 + 379 + 379 / 2.0);
  EXPECT_EQ(captures[2]["gpus"][0]["joules_from"], "counter");
  EXPECT_EQ(captures[2]["gpus"], captures[3]["gpus"]);
  expect_golden(cuvet("summarize query.csv watch-v1.csv").out, "summarize/logs.txt");
}

TEST_F(Summarize, ReadsLogsThatATerminalColoured) {
  for (const std::string name : {"dmon.txt", "query.csv"}) {
    const std::string coloured =
        must(R"(sed -E 's/[0-9]+/\x1b[32m&\x1b[m/g; s/.*/\x1b[1m&\x1b[0m/' )" + name);
    ASSERT_THAT(coloured, HasSubstr("\x1b[32m"));
    EXPECT_EQ(figures_of(coloured), figures_of(read(name))) << name;
  }
}

TEST_F(Summarize, ALogLineMayBeWideButNotDeep) {
  std::string line = R"({"cuvet_watch":1)";
  EXPECT_THAT(refusal_of(line + R"(,"deep":)" + std::string(300'000, '[')),
              HasSubstr("nested over the limit"));
  for (int key = 0; key < 100'000; ++key) line += fmt::format(",\"{}\":0", key);
  line += R"(,"time":"2025-01-31T20:15:00Z","gpu":0,"power_watts":70})";
  EXPECT_EQ(figures_of(line)["gpus"][0]["mean_watts"], 70);
}

TEST_F(Summarize, RefusesANewerLog) {
  for (const std::string change :
       {"sed 's/^1,/2,/' watch-v1.csv", "sed 's/watch\":1/watch\":2/' watch-v1.jsonl"})
    EXPECT_THAT(refusal_of(must(change)), HasSubstr("version 2, and this cuvet reads version 1"));
}

TEST_F(Summarize, KeepsGpusApartAndNamesTheirFaults) {
  const Reported summary = summary_of(
      "timestamp, uuid, power.draw [W], clocks_throttle_reasons.hw_thermal_slowdown\n"
      "2025/01/31 23:59:59.000, GPU-a, 100 W, Not Active\n2025/01/31 23:59:59.010, GPU-b, 300 W, "
      "Active\n"
      "2025/02/01 00:00:01.000, GPU-a, 200 W, Not Active\n2025/02/01 00:00:01.010, GPU-b, [GPU is "
      "lost], [N/A]\n");
  EXPECT_EQ(summary.json["captures"][0]["gpus"][0]["joules"], 300);
  EXPECT_THAT(summary.findings(), ElementsAre("error[gpu-off-bus]", "warning[thermal-throttle]"));
  EXPECT_EQ(summary.finding("thermal-throttle")["targets"][0], "GPU 1");
}

TEST_F(Summarize, SaysWhatALogCannotTell) {
  const std::string untimed = "# gpu pwr\n# Idx W\n 0 100\n 1 -\n# gpu pwr\n 0 300\n 1 -\n";
  EXPECT_THAT(summary_of(untimed).fix("coarse-capture"), HasSubstr("--interval"));
  EXPECT_EQ(figures_of(untimed, "--interval 2")["gpus"][0]["joules"], 400);
  EXPECT_EQ(
      figures_of("#Time, gpu, pwr\n23:59:59, 0, 100\n00:00:01, 0, 100\n")["gpus"][0]["joules"],
      200);

  const std::string header = "timestamp, power.draw [W]\n";
  const Reported gap = summary_of(header + "2025/01/01 10:00:00, 10\n2025/01/01 10:00:01, 10\n" +
                                  header + "2025/01/02 10:00:00, 10\n2025/01/02 10:00:01, 10\n");
  EXPECT_EQ(gap.json["captures"][0]["gpus"][0]["joules"], 20);
  EXPECT_THAT(gap.message("coarse-capture"), HasSubstr("1 long gap"));

  std::string two_gpus = header;
  for (int i = 0; i < 20; ++i)
    two_gpus += fmt::format("2025/01/01 10:00:0{}.00{}, 10\n", i / 2, i % 2);
  EXPECT_THAT(summary_of(two_gpus).fix("coarse-capture"), HasSubstr("`index`"));
  EXPECT_THAT(summary_of(header + "01/02/2025 10:00:00, 10\n").message("skipped-values"),
              HasSubstr("not a time"));
}

}  // namespace
}  // namespace cuvet::test
