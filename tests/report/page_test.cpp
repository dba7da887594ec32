#include <cmath>

#include "base/prose.h"
#include "report/printers.h"
#include "rules/input/rules.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

using Page = Sandbox;

TEST_F(Page, SortsAndFiltersFortyThousandRowsAndKeepsTextAsText) {
  const std::string hostile =
      "</template></script><!--\"'><img src=x onerror=alert(1)>&amp;{0}\t\n\xff";
  const std::string shown =
      R"(</template></script><!--"'><img src=x onerror=alert(1)>&amp;{0}\x09\x0a\xff)";
  Table table{hostile,
              {{hostile}, {"size", true}},
              {{hostile, "?"}, {"short row"}, {"a", "1.5 GB"}, {"b", "9,000"}}};
  for (int i = 0; i < 40'000; ++i)
    table.rows.push_back({fmt::format("kernel_{}", i), size_text(i * 1000 + 7)});
  const Series dots{hostile, {{1, 2, hostile}, {3, 4}}, Series::Shape::dots};
  Report report{hostile,
                {table, Bars{hostile, {{hostile, 1, hostile}, {"", std::nan("")}}, hostile},
                 Plot{hostile, {hostile}, {hostile}, {dots, dots}, hostile},
                 Paragraph{hostile, hostile, {hostile}}}};
  for (int i = 0; i < 10; ++i)
    report.findings.push_back({.rule = &rule::damaged_file,
                               .paths = {hostile},
                               .targets = {hostile},
                               .message = hostile,
                               .evidence = {hostile},
                               .fix = fmt::format("number{}", i),
                               .commands = {hostile}});
  write("page.html", print_html(report));

  const auto seen = nlohmann::json::parse(must("python3 " CUVET_SOURCE
                                               "/tests/report/browser.py page.html " CUVET_SOURCE
                                               "/tests/report/page_test.js"));
  EXPECT_EQ(seen["injected"], 0);
  EXPECT_EQ(seen["scripts"], 1);
  EXPECT_EQ(seen["texts"].get<Strings>(), Strings(10, shown));
  EXPECT_EQ(seen["redrawn"], shown);
  EXPECT_EQ(seen["rows"], 100);
  EXPECT_EQ(seen["scrolled"], 200);
  EXPECT_THAT(seen["largest"].get<Strings>(), ElementsAre("1.5 GB", "40.0 MB", "40.0 MB"));
  EXPECT_EQ(seen["smallest"], "7 B");
  EXPECT_EQ(seen["filtered"][10], "kernel_39999");
  EXPECT_EQ(seen["count"], "11 of 40,004 rows");
  EXPECT_EQ(seen["findings"], 1);
  EXPECT_EQ(seen["darkened"], true);
}

TEST_F(Page, ThinsALongLineAndKeepsItsSpike) {
  Series frames;
  for (int i = 0; i < 100'000; ++i)
    frames.points.push_back({double(i), i == 54'321 ? 60 : 16 + std::sin(i)});
  const std::string page = print_html({"test", {Plot{.series = {frames}}}});
  EXPECT_LT(page.size(), 100'000U);
  EXPECT_THAT(page, HasSubstr(" 32.0L"));  // The top of the plot.
}

TEST_F(Page, HasThePicturesOfEachCommand) {
  const auto page = [&](const std::string& arguments) {
    return cuvet(arguments + " --format html").out;
  };
  const std::string library = fixture("libscale.a");
  EXPECT_THAT(page("check --gpu t4,h100 --driver 570,580 " + library),
              HasSubstr(R"(bad"><span>fails)"));
  EXPECT_THAT(page("inspect " + library), HasSubstr("<dt>sm_80 cubin</dt>"));
  const std::string kernels =
      page("kernels --gpu h100 --access --block 32,32 --kernel 'demo::transpose<0>' " +
           fixture("kernels/demands.fatbin"));
  EXPECT_THAT(kernels, HasSubstr("as launched\nthreads per block: 1,024\noccupancy (%): 100"));
  EXPECT_THAT(kernels, HasSubstr("as written\nlane: 31\nbank: 0"));
  EXPECT_THAT(kernels, HasSubstr("padded\nlane: 31\nbank: 31"));
}

}  // namespace
}  // namespace cuvet::test
