#include "support/sandbox.h"

namespace cuvet::test {
namespace {

// validate.py holds what these print to the schemas, with the reports of all other tests.
using Schemas = Sandbox;

TEST_F(Schemas, CommandsThatOnlyLookUpGiveJsonToo) {
  EXPECT_EQ(report("frameworks").json["releases"][0]["framework"], "PyTorch");
  EXPECT_EQ(report("gpus").json["command"], "gpus");
  EXPECT_EQ(report("explain").json["rules"][0]["id"], "damaged-file");
  EXPECT_EQ(report("explain 209").json["error"]["code"], 209);
  EXPECT_EQ(report("explain xid79").json["xid"]["code"], 79);
}

TEST_F(Schemas, SarifHasAResultForEachFinding) {
  write("odd #1 [é]%.fatbin", read_file(fixture("scale.zstd.fatbin")));
  for (const std::string& arguments :
       Strings{"check *.fatbin --gpu t4,rubin --driver 580", "gpus h100",
               "kernels --access --block 32,32 --kernel 'demo::transpose<0>' " +
                   fixture("kernels/demands.fatbin")}) {
    const auto sarif = nlohmann::json::parse(cuvet(arguments + " --format sarif").out);
    EXPECT_EQ(sarif["runs"][0]["results"].size(), report(arguments).findings().size()) << arguments;
  }
  EXPECT_THAT(cuvet("check *.fatbin --gpu t4 --format sarif").out,
              HasSubstr(R"("uri": "odd%20%231%20%5B%C3%A9%5D%25.fatbin")"));
}

}  // namespace
}  // namespace cuvet::test
