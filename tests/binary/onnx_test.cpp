#include "binary/model/onnx.h"

#include "base/lists.h"
#include "support/onnx_builder.h"
#include "support/property.h"

namespace cuvet::test {
namespace {

OnnxModel parse_onnx(const std::string& bytes) { return read_onnx(File(Bytes(bytes))); }

std::string varied_model() {
  const std::string weight = field(5, field(8, "bias") + field(9, std::string(64, '\xff')));
  const std::string branch =
      field(1, "then_branch") + field(6, onnx_node("Nms", "", plugin_version("2")));
  const std::string sequence =
      field(1, "list") + field(2, field(4, field(1, field(1, field(1, 7)))));
  const std::string function = field(1, "Block") + field(10, "local") + field(7, field(4, "Relu"));
  return onnx_model(onnx_node("Relu", "ai.onnx") + onnx_node("If", "", branch) +
                    onnx_node("Block", "local") + onnx_input("bias", "3") +
                    onnx_input("x", "batch 3 -1", onnx_float16) + weight + onnx_output("y", "") +
                    field(12, sequence)) +
         field(25, function);
}

TEST(Onnx, ReadsTheInterfaceAndEveryOperator) {
  const OnnxModel model = parse_onnx(varied_model());
  const auto declared = [](const OnnxValue& v) {
    return v.name + " " + v.type + " " + shape_text(v.shape);
  };
  EXPECT_THAT(map_to(model.inputs, declared), ElementsAre("x float16 batch x 3 x ?"));
  EXPECT_THAT(map_to(model.outputs, declared),
              ElementsAre("y float32 scalar", "list sequence(int64) any"));
  const std::map<OnnxOperator, uint64_t> operators{
      {{"", "If"}, 1}, {{"", "Nms", "2"}, 1}, {{"", "Relu"}, 2}};
  EXPECT_EQ(model.operators, operators);
  EXPECT_EQ(model.opsets.at(""), 17);
}

TEST(Onnx, RefusesEveryTruncation) {
  const std::string whole = onnx_model(onnx_node("Relu") + onnx_input("x", "1 3"));
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THROW(parse_onnx(whole.substr(0, size)), Malformed) << size;
}

TEST(Onnx, RefusesEndlessNesting) {
  std::string graph;
  for (int depth = 1; depth <= 101; ++depth) {
    graph = onnx_node("If", "", field(6, graph));
    if (depth == 100) parse_onnx(onnx_model(graph));
  }
  EXPECT_THROW(parse_onnx(onnx_model(graph)), Malformed);
}

TEST(Onnx, DamageIsAlwaysMalformed) {
  const std::string model = varied_model();
  for_all(500, [&](Dice& dice) {
    const std::string damaged = dice.mutate(model);
    try {
      require(parse_onnx(damaged).ir_version > 0, "it has a version");
    } catch (const Malformed& error) {
      require(error.offset() <= damaged.size(), error.what());
    }
  });
}

}  // namespace
}  // namespace cuvet::test
