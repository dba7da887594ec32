#include "support/onnx_builder.h"

namespace cuvet::test {
namespace {

class Models : public Sandbox {
 protected:
  Models() {
    write("net.onnx",
          onnx_model(onnx_node("Conv") + onnx_input("image", "batch 3 height 224") +
                     onnx_input("mask:0", "batch 8") + onnx_input("scale", "2") +
                     onnx_input("size", "2", onnx_int64) + onnx_output("boxes", "batch 4")));
  }

  Reported with_shapes(const std::string& min, const std::string& opt, const std::string& max) {
    return report(fmt::format(
        R"(check net.onnx --minShapes "{}" --optShapes "{}" --maxShapes "{}")", min, opt, max));
  }

  Reported with_shapes(const std::string& all) { return with_shapes("", all, ""); }

  // A library that declares plugins as TensorRT's interfaces have it.
  void build_plugins(const std::string& flags) {
    write("plugins.cpp", R"(
      struct Creator {
        virtual const char* getPluginName() const noexcept = 0;
        virtual const char* getPluginVersion() const noexcept = 0;
        virtual ~Creator() = default;
      };
      const char* nms_name = "FastNMS";
      const char* late_version;
      #define PLUGIN(Type, name, version) struct Type : Creator { \
        const char* getPluginName() const noexcept override { return name; } \
        const char* getPluginVersion() const noexcept override { return version; } };
      PLUGIN(A, "GeluPlugin", "1") PLUGIN(B, nms_name, "2") PLUGIN(C, nms_name, "3")
      PLUGIN(D, "Late", late_version)
      extern "C" [[gnu::visibility("default")]] Creator** getCreators() {
        late_version = "7";
        static Creator* all[] = {new A, new B, new C, new D};
        return all;
      })");
    must("g++ -shared -fPIC plugins.cpp -o libplugins.so " + flags);
  }

  std::string status_of(const std::string& node,
                        const std::string& arguments = "--plugins libplugins.so") {
    write("custom.onnx", onnx_model(node));
    return report("check custom.onnx " + arguments)
        .json["models"][0]["custom_operators"][0]["status"];
  }

  Reported beside_runtime(const std::string& version, int ir_version, int opset) {
    write(fmt::format("{0}/lib/python3.12/site-packages/onnxruntime_gpu-{0}.dist-info/METADATA",
                      version),
          "");
    write(version + "/lib/python3.12/site-packages/onnxruntime/state.abi3.so",
          read_file(fixture("fake_driver/libcuda.so.1")));
    write("model.onnx", onnx_model(onnx_node("Relu"), ir_version, opset));
    return report("check model.onnx --gpu h100 " + version);
  }

  Strings changes(const std::string& before, const std::string& after) {
    write("old.onnx", onnx_model(before));
    write("new.onnx", onnx_model(after));
    return report("diff old.onnx new.onnx").findings();
  }
};

TEST_F(Models, AcceptsASoundProfile) {
  const Reported run = with_shapes("image:1x3x32x224,'mask:0':1x8,size:1x1",
                                   "image:4x3x64x224,mask:0:4x8,size:20x20",
                                   "image:8x3x64x224,mask:0:8x8,size:90x90");
  EXPECT_THAT(run.findings(), IsEmpty());
  EXPECT_THAT(with_shapes("im*:4x3x64x224,mask*:4x8").findings(), IsEmpty());
  EXPECT_THAT(report("check net.onnx").findings(), ElementsAre("note[profile-missing]"));
}

TEST_F(Models, NamesEachFaultOfAProfile) {
  const std::string mask = ",mask:0:1x8";
  EXPECT_THAT(with_shapes("image:1x3x9x224").findings(), ElementsAre("error[profile-missing]"));
  EXPECT_THAT(with_shapes("image:1x3x9x225" + mask).message("profile-mismatch"),
              HasSubstr("dimension 3 is fixed at 224"));
  EXPECT_THAT(with_shapes("image:1x3x9" + mask).findings(), ElementsAre("error[profile-mismatch]"));
  EXPECT_THAT(with_shapes("image:2x3x9x224" + mask).findings(),
              ElementsAre("warning[profile-mismatch]"));
  EXPECT_THAT(with_shapes("image:1x3x9x224,scale:3" + mask).findings(),
              ElementsAre("warning[profile-mismatch]"));
  EXPECT_EQ(with_shapes("IMAGE:1x3x9x224" + mask).fix("profile-unknown-input"), "write 'image'");
  EXPECT_THAT(with_shapes("", "image:1x3x9x224" + mask, "image:1x3x8x224" + mask).findings(),
              ElementsAre("error[profile-order]"));
  EXPECT_THAT(
      with_shapes("image:1x3x9x224", "image:1x3x9x224" + mask, "").message("profile-missing"),
      HasSubstr("is not in --minShapes"));

  write("static.onnx", onnx_model(onnx_input("x", "1 3")));
  EXPECT_THAT(report("check static.onnx --optShapes=x:1x3").message("profile-unknown-input"),
              HasSubstr("Static model"));
  for (const char* bad : {"x", "x:", "x:1xx3", "x:-1x3", "x:[1,3]"})
    EXPECT_EQ(cuvet(fmt::format("check net.onnx '--optShapes={}'", bad)).exit_code, 2) << bad;
}

TEST_F(Models, ReadsPluginNamesAndVersionsFromCode) {
  for (const char* flags : {"-O0", "-O2 -fvisibility=hidden -fcf-protection -s"}) {
    build_plugins(flags);
    EXPECT_EQ(status_of(onnx_node("GeluPlugin")), "found") << flags;
    EXPECT_EQ(status_of(onnx_node("FastNMS", "mine", plugin_version("3"))), "found") << flags;
    EXPECT_EQ(status_of(onnx_node("FastNMS")), "other-version") << flags;
    EXPECT_EQ(status_of(onnx_node("Late", "", plugin_version("7"))), "named") << flags;
  }
  EXPECT_EQ(status_of(onnx_node("FastNms")), "misspelt");
  EXPECT_EQ(status_of(onnx_node("Warp3d")), "missing");
  EXPECT_EQ(status_of(onnx_node("Plugin")), "unconfirmed");
  EXPECT_EQ(status_of(onnx_node("EfficientNMS_TRT")), "unconfirmed");
  EXPECT_EQ(status_of(onnx_node("FusedConv", "com.microsoft")), "built-in");
  EXPECT_EQ(status_of(onnx_node("Warp3d"), ""), "unconfirmed");
  EXPECT_THAT(report("check custom.onnx").message("plugin-unconfirmed"), HasSubstr("Warp3d"));
  EXPECT_EQ(status_of(onnx_node("GeluPlugin"), ". --gpu h100"), "found");
  EXPECT_EQ(status_of(onnx_node("Warp3d"), ". --gpu h100"), "missing");
  EXPECT_THAT(report("check custom.onnx . --gpu h100").faults(),
              ElementsAre("warning[plugin-missing]"));
  EXPECT_THAT(report("check custom.onnx libplugins.so --gpu h100").faults(),
              ElementsAre("error[plugin-missing]"));

  write("detector.onnx",
        onnx_model(onnx_node("geluPlugin") + onnx_node("FastNMS") +
                   onnx_input("image", "batch 3 640 640") + onnx_output("boxes", "batch 100 4")));
  const Ran run = cuvet(
      "check detector.onnx --plugins libplugins.so --minShapes=image:1x3x320x320 "
      "--optShapes=image:8x3x640x640 --maxShapes=image:4x3x640x640");
  EXPECT_EQ(run.exit_code, 1);
  expect_golden(run.out, "models/check.txt");
}

TEST_F(Models, HoldsAModelToTheRuntimeBesideIt) {
  EXPECT_THAT(beside_runtime("1.17.3", 9, 20).faults(), IsEmpty());
  EXPECT_THAT(beside_runtime("1.17.3", 10, 20).fix("model-too-new"),
              HasSubstr("Runtime 1.18 or later"));
  EXPECT_THAT(beside_runtime("1.20.1", 10, 22).message("model-too-new"),
              HasSubstr("opset 22 (the limit is 21)"));
  EXPECT_THAT(beside_runtime("1.99.0", 10, 22).faults(), IsEmpty());
  EXPECT_THAT(beside_runtime("1.99.0", 10, 90).faults(), ElementsAre("warning[model-too-new]"));
  EXPECT_THAT(beside_runtime("1.10.0", 8, 17).faults(), ElementsAre("warning[model-too-new]"));
}

TEST_F(Models, OneDamagedModelDoesNotStopTheRest) {
  write("lfs.onnx", "version https://git-lfs.github.com/spec/v1\n");
  must("cp net.onnx unnamed.bin");
  const Reported run = report("check lfs.onnx unnamed.bin");
  EXPECT_THAT(run.message("damaged-file"), HasSubstr("Git LFS"));
  EXPECT_EQ(run.json["models"][0]["inputs"][0]["shape"].dump(), R"(["batch",3,"height",224])");
  EXPECT_THAT(cuvet("diff net.onnx .").err, HasSubstr("not an ONNX model"));
  EXPECT_THAT(cuvet("diff net.onnx gone.onnx").err, HasSubstr("gone.onnx"));
}

TEST_F(Models, DiffJudgesEachChangeByItsCallers) {
  const std::string a = onnx_input("a", "n 3");
  const std::string b = onnx_input("b", "n 4");
  const std::string y = onnx_output("y", "1 9");
  EXPECT_THAT(changes(a + y, onnx_input("a", "batch 3") + y), IsEmpty());
  EXPECT_THAT(changes(a + b, b + a), ElementsAre("warning[tensor-reordered]"));
  EXPECT_THAT(changes(a + b, onnx_input("c", "n 3") + b), ElementsAre("error[tensor-renamed]"));
  EXPECT_THAT(changes(a + b, a), ElementsAre("error[tensor-removed]"));
  EXPECT_THAT(changes(a, a + b), ElementsAre("error[tensor-added]"));
  EXPECT_THAT(changes(a, a + y), ElementsAre("note[tensor-added]"));
  EXPECT_THAT(changes(a, onnx_input("a", "1 3")), ElementsAre("error[tensor-reshaped]"));
  EXPECT_THAT(changes(a, onnx_input("a", "n m")), ElementsAre("note[tensor-reshaped]"));
  EXPECT_THAT(changes(a, onnx_input("a", "n 3", onnx_float16)),
              ElementsAre("error[tensor-reshaped]"));
  EXPECT_THAT(changes(y, onnx_output("y", "n 9")), ElementsAre("warning[tensor-reshaped]"));
  EXPECT_THAT(changes(onnx_output("y", "n 9"), y), ElementsAre("note[tensor-reshaped]"));

  changes(a + b + y,
          onnx_node("Gelu") + b + onnx_input("pixels", "n 3") + onnx_output("y", "1 10"));
  expect_golden(cuvet("diff old.onnx new.onnx").out, "models/diff.txt");
}

}  // namespace
}  // namespace cuvet::test
