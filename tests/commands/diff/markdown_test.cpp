#include "base/subprocess.h"
#include "report/printers.h"
#include "rules/input/rules.h"
#include "support/forge.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

using Markdown = Sandbox;

TEST_F(Markdown, IsAFormatOfEveryCommand) {
  write("libold.so", forge_library({"80 90"}));
  const Ran ran = cuvet("check libold.so --gpu h100,b200 --driver 580 --format markdown");
  EXPECT_EQ(ran.exit_code, 1);
  EXPECT_THAT(ran.out, testing::StartsWith("### cuvet check: 1 error"));
  EXPECT_THAT(ran.out, HasSubstr("| **fails** |"));
  EXPECT_THAT(ran.out, HasSubstr("<details open><summary><b>error</b> <code>no-kernel-image"));
  EXPECT_THAT(must("cuvet inspect libold.so --format markdown"), HasSubstr("| --- |"));
}

TEST_F(Markdown, KeepsTextFromInputsAsText) {
  const std::string text =
      print_markdown({.command = "diff",
                      .blocks = {Table{.columns = {{"name"}}, .rows = {{"a|b\n# c"}}}},
                      .findings = {{.rule = &rule::damaged_file,
                                    .paths = {"1. <img src=x>"},
                                    .message = "[a](https://b) @team",
                                    .evidence = {"```", "</details>"}}}});
  EXPECT_THAT(text, HasSubstr("| a\\|b"));
  EXPECT_THAT(text, Not(HasSubstr("\n# c")));
  EXPECT_THAT(text, HasSubstr("1\\. \\<img src=x\\>"));
  EXPECT_THAT(text, HasSubstr("\\[a\\](https:<!-- -->//b) @<!-- -->team"));
  EXPECT_THAT(text, HasSubstr("````\n```\n</details>\n````\n"));
}

TEST_F(Markdown, FitsInAComment) {
  Report report{.command = "diff"};
  report.findings.assign(1000, {.rule = &rule::damaged_file, .message = std::string(200, 'x')});
  const std::string text = print_markdown(report);
  EXPECT_LT(text.size(), 65536);
  EXPECT_THAT(text, HasSubstr("1,000 errors"));
  EXPECT_THAT(text, HasSubstr("did not fit in a comment"));
}

TEST(Subprocess, PassesArgumentsAsTextAndCapturesBothStreams) {
  const Finished done = run_program(
      {"sh", "-c", R"(printf %s "$1$A"; echo no >&2; exit 3)", "-", "$(id); *"}, {"A=!"});
  EXPECT_EQ(done.status, 3);
  EXPECT_EQ(done.out, "$(id); *!");
  EXPECT_EQ(done.err, "no\n");
}

TEST(Subprocess, NamesAProgramThatIsMissing) {
  EXPECT_TRUE(find_program("sh"));
  EXPECT_FALSE(find_program("cuvet-no-such-program"));
  EXPECT_THAT([] { run_program({"cuvet-no-such-program"}); },
              testing::ThrowsMessage<std::exception>(HasSubstr("cannot run cuvet-no-such")));
}

}  // namespace
}  // namespace cuvet::test
