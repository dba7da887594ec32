#include <atomic>

#include "base/encoding.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"
#include "support/property.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

using namespace std::string_literals;
using Files = Sandbox;

TEST(Bytes, RefusesReadsThatWrapAround) {
  const Bytes bytes("abcd", 0x100);
  EXPECT_EQ(bytes.read<uint16_t>(2), 0x6463);
  EXPECT_THROW(bytes.slice(2, ~uint64_t{0}), Malformed);
  EXPECT_THAT([&] { bytes.read<uint32_t>(1); },
              testing::ThrowsMessage<Malformed>(HasSubstr("0x101")));
}

TEST(Text, PrintableKeepsWordsAndEscapesControls) {
  EXPECT_EQ(printable("größe \x1b[2J\n\xc2\x9b\xff"), "größe \\x1b[2J\\x0a\\x9b\\xff");
  for_all(300, [](Dice& dice) {
    const std::string once = printable(dice.mutate("some naïve name"));
    require(printable(once) == once && !contains(once, "\x1b"), once);
  });
}

TEST(Text, FindsEveryOddByteAtEveryPlaceInAWord) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string alone(1, char(byte));
    for (size_t at = 0; at < 17; ++at) {
      const std::string text = std::string(at, '~').append(alone).append(17 - at, ' ');
      ASSERT_EQ(printable(text) == text, byte >= ' ' && byte <= '~');
    }
  }
  EXPECT_EQ(display_width("0123456789 größe 0123456789"), 27);
  EXPECT_EQ(display_width("模型 e\u0301"), 6);
}

TEST(Text, ShortensKernelNames) {
  EXPECT_EQ(short_name("_ZN2at4fillIfEEvPT_"), "at::fill");
  EXPECT_EQ(short_name("_ZN7cutlass6KernelI" + std::string(3000, 'i') + "EEvv"), "cutlass::Kernel");
  EXPECT_EQ(short_name("plain_c"), "plain_c");
}

TEST(Prose, ReadsAsEnglish) {
  EXPECT_EQ(counted(23983, "fatbin"), "23,983 fatbins");
  EXPECT_EQ(size_text(999'600), "1.0 MB");
  EXPECT_EQ(listed({"a", "b", "c"}), "a, b and c");
  EXPECT_EQ(listed({"a", "b", "c", "d"}, 2), "a, b and 2 more");
  std::vector<std::string> lines{"a", "b", "c"};
  cut_short(lines, 2);
  EXPECT_EQ(joined(lines, "|"), "a|b|c");
  cut_short(lines, 1, "!");
  EXPECT_EQ(joined(lines, "|"), "a|and 2 more!");
}

TEST(Paths, StayUnderTheRoot) {
  EXPECT_EQ(rooted_path("../../a/./b/../c/"), "/a/c");
  EXPECT_FALSE(is_within("/lib64", "/lib"));
  EXPECT_TRUE(is_library_name("libx.so.1.2"));
  EXPECT_FALSE(is_library_name("libx.so.1-gdb.py"));
}

TEST(Versions, ParseStrictlyOrByPrefix) {
  EXPECT_EQ(Version::parse("580.65.06"), (Version{580, 65, 6}));
  for (const char* bad : {"", "1.", "-1", "1.2.3.4", "1.x", "99999999999"})
    EXPECT_FALSE(Version::parse(bad)) << bad;
  EXPECT_EQ(Version::parse_prefix("9.19.0.56+cu13"), (Version{9, 19}));
}

TEST(Parallel, RunsNestedLoopsAndRethrowsTheFirstFailure) {
  std::atomic<size_t> sum = 0;
  parallel_for(30, [&](size_t i) { parallel_for(30, [&](size_t j) { sum += i * j; }); });
  EXPECT_EQ(sum, 435 * 435);
  const auto fail_from_7 = [](size_t i) {
    if (i >= 7) throw Error("item {}", i);
  };
  EXPECT_THAT([&] { parallel_for(100, fail_from_7); }, testing::ThrowsMessage<Error>("item 7"));
}

TEST_F(Files, AnAbandonedWriteLeavesTheOldFileAndNothingElse) {
  write("report", "old");
  AtomicFile(path("report")).write("half of the new");
  EXPECT_EQ(must("ls -A; cat report"), "report\nold");
}

TEST_F(Files, OneThatShrinksIsDamagedNotFatal) {
  write("file", std::string(100, 'x'));
  const File file = File::open(path("file"));
  must("truncate -s 10 file");
  EXPECT_THAT([&] { file.read<uint64_t>(50); },
              testing::ThrowsMessage<Malformed>(HasSubstr("shrank")));
}

TEST_F(Files, QuotedWordsSurviveTheShell) {
  const std::string word = "it's $(touch x) `a` \"b\" *";
  EXPECT_EQ(must("printf %s " + shell_quote(word)), word);
}

}  // namespace
}  // namespace cuvet::test
