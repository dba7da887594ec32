#include "support/tree_builder.h"

namespace cuvet::test {
namespace {

// The program works with the newer toolkit, and the older one on LD_LIBRARY_PATH breaks it.
class Pin : public TreeBuilder {
 protected:
  Pin() {
    build(R"(old='kits/cuda 12.1/lib64'; new=kits/cuda-12.4/lib64
             lib old/libnvJitLink.so.12 __nvJitLinkComplete_12_1@J ''; mkdir -p "$old"; mv old/* "$old"
             lib $new/libnvJitLink.so.12 '__nvJitLinkComplete_12_1@J __nvJitLinkComplete_12_4@J' ''
             lib $new/libcusparse.so.12 cusparseCreate __nvJitLinkComplete_12_4 $new/libnvJitLink.so.12 $(runpath '$ORIGIN')
             lib $new/libnvrtc-builtins.so.12.4 f ''
             exe app cusparseCreate $new/libcusparse.so.12 $(runpath '$ORIGIN/kits/cuda-12.4/lib64'))");
  }

  Ran broken(const std::string& command) const {
    return shell("export LD_LIBRARY_PATH=\"$PWD/kits/cuda 12.1/lib64\"\n" + command);
  }
};

TEST_F(Pin, ShowsBeforeAndAfter) {
  ASSERT_THAT(broken("./app").err, HasSubstr("undefined symbol: __nvJitLinkComplete_12_4"));
  const auto json = nlohmann::json::parse(broken("cuvet pin app --gpu h100 --format json").out);
  EXPECT_EQ(json["verdict_before"], "fails");
  EXPECT_NE(json["verdict_after"], "fails");
  EXPECT_EQ(json["libraries"][1]["before"], path("kits/cuda 12.1/lib64/libnvJitLink.so.12"));
  EXPECT_EQ(json["libraries"][1]["after"], path("kits/cuda-12.4/lib64/libnvJitLink.so.12"));
}

TEST_F(Pin, EachWayMakesTheProgramRunUnderTheRealLoader) {
  for (const char* way : {"eval \"$(cuvet pin app --print-env)\" && ./app",
                          "cuvet pin app -- ./app", "cuvet pin app --rpath --to pinned && ./pinned",
                          "cuvet pin app --from kits --rpath --in-place && ./app"}) {
    const Ran run = broken(way);
    EXPECT_EQ(run.exit_code, 0) << way << run.out << run.err;
  }
  EXPECT_EQ(broken("cuvet pin app -- sh -c 'exit 7'").exit_code, 7);
}

TEST_F(Pin, WritesNothingThatWouldNotWork) {
  const Ran overridden = broken("cuvet pin app --runpath --to pinned");
  EXPECT_EQ(overridden.exit_code, 1);
  EXPECT_THAT(overridden.out, HasSubstr("no-consistent-set"));
  const Ran none = broken("cuvet pin app --from 'kits/cuda 12.1' --print-env");
  EXPECT_EQ(none.exit_code, 2);
  EXPECT_EQ(none.out, "");
  EXPECT_EQ(must("ls -A"), "app\nkits\nold\n");
  EXPECT_EQ(shell("cuvet pin app --runpath --to pinned && ./pinned").exit_code, 0);
}

TEST_F(Pin, CatchesAPatchelfThatCorruptsTheFile) {
  write("bin/patchelf", R"sh(#!/bin/bash
    at=$(readelf -SW "${!#}" | sed -n 's/.* .text  *PROGBITS  *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
    printf xx | dd of="${!#}" bs=1 seek=$((0x$at)) conv=notrunc)sh");
  const std::string original = read("app");
  EXPECT_THAT(broken("chmod +x bin/*; PATH=$PWD/bin:$PATH cuvet pin app --rpath --in-place").err,
              HasSubstr("app: patchelf damaged the file (.text changed)"));
  EXPECT_EQ(read("app"), original);
}

TEST_F(Pin, TheCdiSpecMountsEachLibraryUnderItsSoname) {
  ASSERT_EQ(broken("cuvet pin app --cdi cuda.json").exit_code, 0);
  const auto spec = nlohmann::json::parse(read("cuda.json"));
  EXPECT_EQ(spec["kind"], "cuvet.local/cuda");
  EXPECT_EQ(spec["devices"][0]["name"], "cuda-12.4");
  const auto edits = spec["devices"][0]["containerEdits"];
  EXPECT_EQ(edits["mounts"][1]["hostPath"], path("kits/cuda-12.4/lib64/libnvJitLink.so.12"));
  EXPECT_EQ(edits["mounts"][1]["containerPath"], "/opt/cuvet/cuda-12.4/libnvJitLink.so.12");
  EXPECT_THAT(edits["env"][0].get<std::string>(),
              testing::StartsWith("LD_LIBRARY_PATH=/opt/cuvet/cuda-12.4:"));
}

}  // namespace
}  // namespace cuvet::test
