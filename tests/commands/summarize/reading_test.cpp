#include <cmath>

#include "base/text.h"
#include "commands/summarize/captures.h"
#include "commands/summarize/summarize.h"
#include "report/printers.h"
#include "support/property.h"
#include "text/cells.h"

namespace cuvet::test {
namespace {

TEST_F(Summarize, ReadsFilesAsPeopleSaveThem) {
  // Long enough to be read in several pieces.
  std::string text = "Application,ProcessID,MsBetweenPresents\n";
  for (int i = 0; i < 9000; ++i)
    text += fmt::format("g\U0001f3aeme,7,{}.{:03}\n", 5 + i % 7, i % 1000);
  const auto expected = figures_of(text);
  write("clean", text);
  for (const std::string change :
       {"iconv -t UTF-16", R"(sed '1s/^/\xef\xbb\xbf/; s/$/\r/' | iconv -f UTF-8 -t UTF-16BE)",
        "tr '\\n' '\\r'", "sed 's/$/\\r/'", "gzip", "zstd", "tr ,. ';,'", "tr , '\\t'",
        "sed 's/[^,]*/\"&\"/g'", "sed 's/,/ , /g; s/$/,/'", "head -c -1",
        "sed '1s/.*/Run 1\\n\\napplication,Process ID,ms between presents/'",
        R"(sed '1s/^/\xef\xbb\xbfsep=,\n/')", "sed '1a ,,ms' | sed '$a Total,,99999\\n,,'",
        "sed '1h; 4000G'"})
    EXPECT_EQ(figures_of(must("cat clean | " + change)), expected) << change;
  EXPECT_THAT(shell("cuvet summarize - <clean").out, HasSubstr("9,000"));
}

TEST_F(Summarize, NamesTheLinesThatItLeavesOut) {
  const std::string good = "Application,MsBetweenPresents,Extra\na,10,1\n";
  for (const auto& [rest, said] : {std::pair{"a,1O,1\n", "line 3, '1O' in column 2"},
                                   {"a,-1,1\n", "not a frame time"},
                                   {"a,inf,1\n", "'inf'"},
                                   {"a,b,10,1\n", "4 fields"},
                                   {"a,1", "2 fields"},
                                   {"\"a,1,1\n", "never closed"},
                                   {"Application,Extra,MsBetweenPresents\na,1,1\n",
                                    "line 3 starts a table with other columns"}}) {
    const Reported summary = summary_of(good + rest);
    EXPECT_THAT(summary.message("skipped-values"), HasSubstr(said));
    EXPECT_EQ(summary.json["captures"][0]["average_fps"], 100) << rest;
  }
}

TEST_F(Summarize, SaysWhyAFileIsNoCapture) {
  EXPECT_THAT(refusal_of(""), HasSubstr("empty"));
  EXPECT_THAT(refusal_of("0, 71.2 W\n"), HasSubstr("no header"));
  EXPECT_THAT(refusal_of("index, power.draw [W]\n"), HasSubstr("no rows"));
  EXPECT_THAT(refusal_of(std::string("NVR\0data", 8)), HasSubstr("ncu --import"));
  EXPECT_THAT(refusal_of(std::string(5'000'000, 'x')), HasSubstr("over 4 MiB"));
  EXPECT_THAT(cuvet("summarize .").err, HasSubstr("Is a directory"));
  const Reported both = report("summarize missing query.csv");
  EXPECT_THAT(both.findings(), ElementsAre("error[unknown-capture]"));
  EXPECT_EQ(both.json["captures"].size(), 1);
}

TEST_F(Summarize, DamageGivesAReportOrAnError) {
  const Strings samples{
      read("query.csv"),
      read("dmon.txt"),
      read("watch-v1.csv"),
      read("watch-v1.jsonl"),
      read("ncu-raw.csv"),
      read("ncu-details.csv").substr(0, 6000),
      "Application,FrameType,FrameTime\na,Application,1e9\na,AMD AFMF,0.5\nb,Application,7\n",
      "fps,frametime,elapsed\n200,5,1\n50,20,99999999\n50,20,999999999\n",
      R"({"Runs":[{"CaptureData":{"MsBetweenPresents":[5,35e1],"Dropped":[true]}}]})"};
  int reports = 0;
  for_all(200, [&](Dice& dice) {
    write("damaged", dice.mutate(dice.pick(samples)));
    const summary::Options options{.paths = {path("damaged"), path("damaged")}};
    try {
      const Report report =
          summary::summary_report(options, summary::summarize(options), catalog());
      require(!print_text(report, {}).empty() && contains(print_json(report), "\"kind\""),
              "a report");
      ++reports;
    } catch (const Error& error) {
      require(contains(error.what(), "damaged: "), error.what());
    }
  });
  EXPECT_GT(reports, 50);
}

TEST(Cells, NumbersInAnyLocale) {
  using summary::read_number;
  for (const char mark : {'.', ','}) {
    for (const char* text : {"1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,5", "1\u00a0234.5",
                             "1'234.5", "1.2345e3", "1234.5 W"})
      EXPECT_EQ(read_number(text, mark, "W"), 1234.5) << text;
    for (const char* text :
         {"", "1,2,3", "12 34", "1.2.3", "1,23.4", "nan", "1e99", "5 mW", "0x10"})
      EXPECT_EQ(read_number(text, mark, "W"), std::nullopt) << text;
    EXPECT_EQ(read_number("0,125", mark), 0.125);
    EXPECT_EQ(read_number("-1,234,567", mark), -1234567);
  }
  EXPECT_EQ(read_number("1,234", '.'), 1234);
  EXPECT_EQ(read_number("1,234", ','), 1.234);
  EXPECT_EQ(read_number("1.234", ','), 1234);
}

TEST(Cells, Times) {
  for (const char* text : {"2025/01/31 20:15:00.5", "2025-01-31T20:15:00.500Z",
                           "20250131 20:15:00,5", "2025-02-01T01:45:00.5+05:30"})
    EXPECT_EQ(summary::read_time(text), 1738354500.5) << text;
  for (const char* text :
       {"", "15:00.5", "2025/02/30 00:00:00", "31/01/2025 20:15:00", "2025/01/31 8:15:00 PM"})
    EXPECT_EQ(summary::read_time(text), std::nullopt) << text;
}

TEST(Distribution, EqualsASortedList) {
  for_all(100, [](Dice& dice) {
    summary::Distribution distribution;
    std::vector<double> values(dice.between(1, 200));
    for (double& value : values) distribution.add(value = dice.between(1, 50) / 7.0);
    distribution.settle();
    std::sort(values.begin(), values.end());
    const size_t count = values.size();
    require(std::abs(distribution.quantile(0.5) -
                     (values[(count - 1) / 2] + values[count / 2]) / 2) < 1e-12,
            "the median");
    require(
        distribution.mean_of_largest(1) == values.back() && distribution.quantile(0) == values[0],
        "the ends");
  });
}

TEST(Distribution, StaysSmallAndClosePastItsLimit) {
  summary::Distribution distribution;
  for (int i = 0; i <= 300'000; ++i) distribution.add(1 + i / 1000.0);
  distribution.settle();
  EXPECT_LE(distribution.buckets().size(), 131'072);
  EXPECT_NEAR(distribution.quantile(0.99), 298, 298e-4);
  EXPECT_NEAR(distribution.mean_of_largest(3001), 299.5, 1e-4);
}

}  // namespace
}  // namespace cuvet::test
