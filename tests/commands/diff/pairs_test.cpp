#include "commands/diff/releases.h"
#include "text/toml_row.h"

namespace cuvet::test {
namespace {

class DiffPairs : public Diff, public testing::WithParamInterface<std::array<const char*, 2>> {};

TEST_P(DiffPairs, GiveTheirBreakOrNone) {
  const auto [language, compiler] = GetParam();
  const auto pairs =
      TomlRow::parse(read_file(CUVET_SOURCE "/tests/commands/diff/pairs.toml"), "pairs.toml")
          .list<TomlRow>("pair");
  ASSERT_GE(pairs.size(), 60);
  for (const TomlRow& pair : pairs) {
    if (pair.text("language") != language) continue;
    SCOPED_TRACE(pair.text("name"));
    build(pair.text("header"), pair.text("source"), fmt::format("{} -g -O[[0|2]]", compiler));
    const Reported live = compare();
    if (pair.text("breaks").empty())
      EXPECT_THAT(live.faults(), IsEmpty()) << live.json.dump(1);
    else
      EXPECT_THAT(live.faults(), Contains("error[" + pair.text("breaks") + "]"))
          << live.json.dump(1);
    must("cuvet diff old/libapi.so --save old.json");
    EXPECT_EQ(report("diff old.json new/libapi.so").faults(), live.faults());
  }
}

INSTANTIATE_TEST_SUITE_P(Compilers, DiffPairs,
                         testing::Values(std::array{"c", "gcc"}, std::array{"c", "clang"},
                                         std::array{"c++", "g++"}, std::array{"c++", "clang++"}));

TEST_F(Diff, FindsNoBreakInARebuildByAnotherCompilerOrLevel) {
  const std::string header = R"(
    #include <memory>
    #include <string>
    #include <vector>
    enum class Mode : short { off = -1, on = 200 };
    struct Flags { unsigned a : 3, b : 9; long c : 40; alignas(32) char d[3]; Mode mode; };
    template <class T> T larger(T a, T b) { return a > b ? a : b; }
    class Shape {
      struct Impl;
      std::unique_ptr<Impl> impl_;
     public:
      Shape();
      virtual ~Shape();
      virtual int area(Flags) const;
      std::vector<std::string> names;
      int Shape::*chosen;
    };)";
  const std::string source = R"(
    struct Shape::Impl { std::vector<int> sides; };
    Shape::Shape() : impl_(new Impl) { impl_->sides.push_back(1); }
    Shape::~Shape() = default;
    int Shape::area(Flags f) const { return larger<int>(f.b, names.size()); })";
  for (const char* compilers : {"g++ -g -O[[0|2]]", "[[g++ -gdwarf-4|clang++ -gdwarf-5]] -O1"}) {
    build(header, source, compilers);
    const Reported forward = compare();
    EXPECT_EQ(forward.exit_code, 0) << forward.json.dump(1);
    EXPECT_GE(forward.json["libraries"][0]["types_compared"], 3);
    EXPECT_EQ(cuvet("diff new/libapi.so old/libapi.so").exit_code, 0);
  }
}

}  // namespace
}  // namespace cuvet::test
