#include "support/forge.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

using Inspect = Sandbox;

std::string varied_library() {
  return forge_elf(
      {{".rodata", "data" + forge_cubin("120")},
       {".nv_fatbin", forge_fatbin("80 90a ptx80@8.7") + forge_fatbin("100f lto100")}});
}

TEST_F(Inspect, GroupsImagesAndShowsWhichWouldRun) {
  write("lib.so", varied_library());
  expect_golden(cuvet("inspect lib.so --gpu h100 --driver 580 --images").out,
                "inspect/library.txt");
}

TEST_F(Inspect, SizesAddUpToTheFile) {
  const auto file = report("inspect " CUVET_BUILD "/examples/libsaxpy.so").json["files"][0];
  uint64_t stored = 0;
  for (const auto& fatbin : file["fatbins"])
    for (const auto& image : fatbin["images"]) stored += image["stored_size"].get<uint64_t>();
  EXPECT_GT(stored, 0);
  EXPECT_EQ(stored + file["header_bytes"].get<uint64_t>() + file["host_bytes"].get<uint64_t>(),
            read_file(CUVET_BUILD "/examples/libsaxpy.so").size());
}

TEST_F(Inspect, JsonMarksTheChosenImage) {
  write("lib.so", varied_library());
  const auto fatbins =
      report("inspect lib.so --gpu rtx4090 --driver 580").json["files"][0]["fatbins"];
  EXPECT_EQ(fatbins[1]["error"], 0);
  EXPECT_EQ(fatbins[1]["images"][0]["selected"], true);
  EXPECT_EQ(fatbins[1]["images"][2]["selected"], false);
  EXPECT_EQ(fatbins[2]["error"], 209);
  EXPECT_EQ(fatbins[2]["images"][1]["kind"], "lto");
}

TEST_F(Inspect, ExtractsExactBytes) {
  write("lib.so", varied_library());
  must("cuvet inspect lib.so " + fixture("scale.zstd.fatbin") + " --extract all");
  EXPECT_EQ(must("LC_ALL=C ls all"),
            "lib.1.sm_80.cubin\nlib.1.sm_80.ptx\nlib.2.sm_90a.cubin\nlib.3.sm_100f.cubin\n"
            "lib.4.sm_120.cubin\nscale.zstd.1.sm_90a.cubin\n");
  EXPECT_EQ(read("all/scale.zstd.1.sm_90a.cubin"), read_file(fixture("scale.sm_90a.cubin")));
  EXPECT_EQ(read("all/lib.1.sm_80.ptx"), forge_ptx("80", "8.7"));
  EXPECT_EQ(must("cuvet inspect lib.so --extract some --gpu h100 >/dev/null; ls some"),
            "lib.2.sm_90a.cubin\n");
}

TEST_F(Inspect, KeepsFilesOfOneNameApart) {
  write("a/lib.so", forge_library({"80"}));
  write("b/lib.so", forge_library({"80"}));
  EXPECT_EQ(must("cuvet inspect a b --extract out >/dev/null; ls out | wc -l"), "2\n");
}

}  // namespace
}  // namespace cuvet::test
