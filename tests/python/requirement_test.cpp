#include "python/requirement.h"

#include "base/lists.h"
#include "support/property.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

PackageVersion package_version(const std::string& text) {
  return PackageVersion::parse(text).value();
}

const Strings ascending_versions{"0.9",    "1.0.dev1",  "1.0a1.dev2",     "1.0a1",     "1.0b2",
                                 "1.0rc1", "1.0",       "1.0.post1.dev1", "1.0.post1", "1.0.1",
                                 "1.10",   "9.24.0.43", "1!0.1"};

TEST(PackageVersions, AreOrderedAsPep440Says) {
  for (size_t i = 0; i < ascending_versions.size(); ++i)
    for (size_t j = 0; j < ascending_versions.size(); ++j)
      EXPECT_EQ(
          compare(package_version(ascending_versions[i]), package_version(ascending_versions[j])),
          i <=> j)
          << ascending_versions[i] << " " << ascending_versions[j];
  for (const char* same : {"v1.0.0.post1", "1.0-1", "1.0_REV_1", "1.0post1+cu128"})
    EXPECT_TRUE(compare(package_version(same), package_version("1.0.post1")) == 0) << same;
  for (const char* bad : {"", "x", "1.", "1!", "1.0+", "1.0+a b", "99999999999999999999999"})
    EXPECT_FALSE(PackageVersion::parse(bad)) << bad;
}

TEST(PackageVersions, BoundsAdmitWhatPipWould) {
  const auto admits = [](const char* requirement, const char* version) {
    return Requirement::parse(requirement).value().admits(version);
  };
  EXPECT_TRUE(admits("torch==2.9.0", "2.9.0+cpu"));
  EXPECT_FALSE(admits("torch==2.9.0+cu128", "2.9.0+cpu"));
  EXPECT_TRUE(admits("a (==13.0.85.*)", "13.0.85"));
  EXPECT_TRUE(admits("a~=3.8.0", "3.8.4"));
  EXPECT_FALSE(admits("a~=3.8.0", "3.9"));
  EXPECT_FALSE(admits("a <10.0, >=9.8", "9.1.0.70"));
  EXPECT_FALSE(admits("a<2", "2.0rc1"));
  EXPECT_FALSE(admits("a>2", "2.0.post1"));
  EXPECT_TRUE(admits("a!=2.*", "3.0"));
  EXPECT_TRUE(admits("a @ file:///a.whl", "1"));
  EXPECT_TRUE(admits("a>=2", "nightly"));
}

TEST(PackageVersions, ABoundAndItsOppositeShareNoVersion) {
  for_all(500, [](Dice& dice) {
    const std::string bound = dice.pick(ascending_versions);
    const PackageVersion version = package_version(dice.pick(ascending_versions));
    const auto admits = [&](const char* relation) {
      return Specifier::parse(relation + bound)->admits(version);
    };
    require(admits("==") != admits("!="), bound);
    require(!(admits("<") && admits(">=")) && !(admits(">") && admits("<=")), bound);
    require(admits("==") == (admits("<=") && admits(">=")), bound);
    if (const auto damaged = Requirement::parse(dice.mutate("a[b]>=" + bound + "; extra == 'c'")))
      require(Requirement::parse(damaged->text())->bounds == damaged->bounds, damaged->text());
  });
}

TEST(Requirements, MarkersAreJudgedForLinux) {
  const auto applies = [](const std::string& marker, const std::string& extra = "") {
    return Requirement::parse("a; " + marker)->applies({Version{3, 11}, "x86_64", extra});
  };
  EXPECT_TRUE(applies(R"(platform_system == "Linux" and python_version < "3.15")"));
  EXPECT_TRUE(applies("python_version >= '3.9'"));
  EXPECT_FALSE(applies("sys_platform == 'win32'"));
  EXPECT_FALSE(applies("'linux' not in sys_platform"));
  EXPECT_FALSE(
      applies("(os_name == 'nt' or platform_machine == 'x86_64') and extra == 'and-cuda'"));
  EXPECT_TRUE(applies("extra == 'And_Cuda'", "and-cuda"));
  EXPECT_TRUE(applies("((( nonsense"));
  const Requirement full = *Requirement::parse("Foo.Bar[X_y, z]>=1; extra == 'a' or extra == 'b'");
  EXPECT_EQ(full.text(), "foo-bar>=1");
  EXPECT_THAT(full.extras, ElementsAre("x-y", "z"));
  EXPECT_THAT(full.under_extras(), ElementsAre("a", "b"));
  EXPECT_EQ(Requirement::parse_conda("cudnn >=9.1,<10.0a0 *_1")->text(), "cudnn>=9.1,<10.0a0");
}

}  // namespace
}  // namespace cuvet::test
