#include <filesystem>
#include <regex>

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/ld_cache.h"
#include "support/property.h"
#include "support/tree_builder.h"

namespace cuvet::test {
namespace {

using Loader = TreeBuilder;

// Builds a program and copies of four libraries in three folders, with random needs, search
// paths, links, symbols and versions.
std::string random_tree(Dice& dice) {
  const Strings folders{"a", "b", "c"};
  const auto search_path = [&]() -> std::string {
    const auto one = [&] {
      return dice.pick<std::string>({"$ORIGIN", "$ORIGIN/../a", "${ORIGIN}/../b", "$ORIGIN/../c"});
    };
    const auto kind = dice.pick<std::string>({"rpath", "runpath", "rpath", ""});
    if (kind.empty()) return "";
    const std::string first = one();
    return fmt::format("$({} '{}:{}')", kind, first, one());
  };
  const auto needs = [&](int after) {
    std::string used;
    std::string libraries;
    for (int i = after + 1; i < 4; ++i) {
      if (i > after + 1 && dice.flip()) continue;
      used += fmt::format(" {}f{}", dice.between(0, 3) == 3 ? "?" : "", i);
      libraries += fmt::format(" ../built/lib{}.so", i);
    }
    return fmt::format("'{}'{} {}", used, libraries, search_path());
  };

  std::string script = "rm -rf a b c bin far\n";
  for (int i = 0; i < 4; ++i) {
    for (const std::string& folder : folders) {
      if (dice.between(0, 3) == 3) continue;
      const auto defined = dice.pick<std::string>(
          {"f#@V1", "f#@V1", "f#@V1", "f#@V1", "f#@V1", "f#@V1", "f#@V0", "g#@V1"});
      const std::string file = fmt::format("{}/lib{}.so", folder, i);
      script += fmt::format("lib {} {} {}\n", file, replace_all(defined, "#", std::to_string(i)),
                            needs(i));
      if (dice.between(0, 4) == 4)
        script +=
            fmt::format("mkdir -p far/{0}; mv {1} far/{1}; ln -s ../far/{1} {1}\n", folder, file);
    }
  }
  return script + "exe bin/main " + needs(-1) + "\n";
}

TEST_F(Loader, AgreesWithGlibcOnRandomTrees) {
  build("for i in 0 1 2 3; do lib ../built/lib$i.so f$i@V1 ''; done");
  std::map<bool, int> outcomes;
  for_all(60, [&](Dice& dice) {
    const std::string script = random_tree(dice);
    build(script);
    const std::string search =
        "LD_LIBRARY_PATH=" + dice.pick<std::string>({"", path("a"), path("c") + ":" + path("b")});
    const Ran real = shell(search + " LD_BIND_NOW=1 bin/main");
    const Reported model = check("bin/main --env " + search);
    const std::string story = script + search + "\n" + real.err + model.json["findings"].dump();
    require((real.exit_code == 0) == (model.exit_code == 0), story);
    ++outcomes[real.exit_code == 0];
    if (real.exit_code != 0) {
      const std::string rule = contains(real.err, "cannot open") ? "missing-library"
                               : contains(real.err, "not found") ? "missing-symbol-version"
                                                                 : "missing-symbol";
      return require(has(model.faults(), "error[" + rule + "]"), story);
    }
    Strings predicted;
    for (const auto& library : model.json["entry_points"][0]["libraries"])
      if (std::regex_match(library["name"].get<std::string>(), std::regex("lib[0-3].so")))
        predicted.push_back(std::filesystem::canonical(std::filesystem::path(path("")) /
                                                       library["path"].get<std::string>()));
    const std::string mapped =
        must(search +
             " LD_TRACE_LOADED_OBJECTS=1 bin/main | awk '/lib[0-3]/ {print $3}' | xargs realpath");
    require(joined(predicted, "\n") + "\n" == mapped, story + mapped);
  });
  EXPECT_GE(outcomes[true], 10);
  EXPECT_GE(outcomes[false], 10);
}

class LoaderCorners : public TreeBuilder {
 protected:
  LoaderCorners() { build("lib b/libf.so f@V1 ''; exe app f b/libf.so; mkdir a"); }

  // Holds the model to this machine's loader, and gives the message of the fault or "".
  std::string fault_with(const std::string& search) const {
    const Ran real = shell("LD_LIBRARY_PATH=" + search + " ./app");
    const Reported model = check("app --env LD_LIBRARY_PATH=" + search);
    EXPECT_EQ(model.exit_code != 0, real.exit_code != 0) << real.err << model.json["findings"];
    return model.exit_code == 0 ? "" : model.json["findings"][0]["message"];
  }
};

TEST_F(LoaderCorners, ATextFileEndsTheSearch) {
  write("a/libf.so", "INPUT(libf.so.1)");
  EXPECT_THAT(fault_with("a:b"), HasSubstr("file too short"));
  write("a/libf.so", std::string(100, 'x'));
  EXPECT_THAT(fault_with("a:b"), HasSubstr("invalid ELF header"));
  EXPECT_EQ(fault_with("b:a"), "");
}

TEST_F(LoaderCorners, AnEmptyEntryIsTheWorkingFolder) {
  must("mv b/libf.so .");
  for (const char* search : {":", "a:", ":a", "a::b"}) EXPECT_EQ(fault_with(search), "") << search;
  EXPECT_THAT(fault_with(""), HasSubstr("not found"));
}

TEST_F(LoaderCorners, AProgramNeedsItsLoader) {
  build("exe app f b/libf.so -Wl,--dynamic-linker,/nowhere/ld.so");
  EXPECT_THAT(fault_with("b"), HasSubstr("its loader /nowhere/ld.so is missing"));
}

TEST_F(LoaderCorners, AFilterNeedsItsLibraryButAnAuxiliaryFilterDoesNot) {
  build(
      "lib a/libf.so f@V1 '' -Wl,--filter,libreal.so; lib b/libf.so f@V1 '' "
      "-Wl,--auxiliary,libreal.so");
  EXPECT_THAT(fault_with("a"), HasSubstr("libreal.so"));
  EXPECT_EQ(fault_with("b"), "");
}

TEST_F(LoaderCorners, AVersionedSymbolNeedsAVersionTableBeforeGlibc241) {
  build("lib a/libf.so f ''");
  EXPECT_THAT(fault_with("a"), testing::AnyOf("", HasSubstr("Inconsistency detected by ld.so")));
  build("lib a/libf.so f puts -lc");
  EXPECT_EQ(fault_with("a"), "");
}

TEST_F(LoaderCorners, ALazyProgramFailsAtTheCallAndNotAtItsStart) {
  write("app.c", "int f(void); int main(int count, char** words) { return count > 1 && f(); }");
  build("lib a/libf.so g@V1 ''; gcc -o app app.c b/libf.so -Wl,-z,lazy");
  EXPECT_EQ(shell("LD_LIBRARY_PATH=a ./app").exit_code, 0);
  EXPECT_THAT(shell("LD_LIBRARY_PATH=a ./app call").err, HasSubstr("undefined symbol: f"));
  EXPECT_THAT(check("app --env LD_LIBRARY_PATH=a").message("missing-symbol"),
              HasSubstr("app loads, but a call"));
  must("gcc -o app app.c b/libf.so -Wl,-z,now");
  EXPECT_THAT(fault_with("a"), HasSubstr("Loading app fails"));
}

TEST_F(LoaderCorners, AStackIsExecutableIfAskedForOrByTheProcessorsDefault) {
  const auto is_executable = [](const std::string& bytes) {
    return read_linkage(Elf(File(Bytes(bytes)))).executable_stack;
  };
  build(
      "lib a/libf.so f '' -Wl,-z,execstack; echo 'f: ret' | as -o bare.o; ld -shared -o bare.so "
      "bare.o");
  EXPECT_TRUE(is_executable(read("a/libf.so")));
  EXPECT_FALSE(is_executable(read("b/libf.so")));
  ASSERT_THAT(must("readelf -l bare.so"), Not(HasSubstr("GNU_STACK")));
  EXPECT_TRUE(is_executable(read("bare.so")));
  EXPECT_FALSE(is_executable(
      patched(read("bare.so"), offsetof(Elf64_Ehdr, e_machine), uint16_t{EM_AARCH64})));
}

TEST_F(Loader, ReadsTheCacheAsLdconfigDoesAndSurvivesDamage) {
  const std::string bytes = read_file("/etc/ld.so.cache");
  const LdCache cache = read_ld_cache(Bytes(bytes));
  EXPECT_THAT(must("/sbin/ldconfig -p | grep -m1 'libc.so.6 '"),
              HasSubstr("=> " + cache.lower_bound("libc.so.6")->second + "\n"));
  for_all(100, [&](Dice& dice) {
    try {
      const std::string damaged = dice.mutate(bytes.substr(0, 200)) + bytes.substr(200);
      require(read_ld_cache(Bytes(damaged)).size() * 24 < damaged.size(),
              "more entries than bytes");
    } catch (const Malformed&) {
    }
  });
}

const std::string wheel_layout = R"(
  lib $site/nvidia/nvjitlink/lib/libnvJitLink.so.12 '__nvJitLinkComplete_12_1@J __nvJitLinkComplete_12_4@J' ''
  lib old/libnvJitLink.so.12 __nvJitLinkComplete_12_1@J ''
  for name in cusparse.so.12 cusolver.so.11; do
    lib $site/nvidia/math/lib/lib$name ${name%%.*}Create __nvJitLinkComplete_12_4 $site/nvidia/nvjitlink/lib/*.12 \
      $($KIND '$ORIGIN/../../nvjitlink/lib')
  done
  lib $site/pkg/_C.cpython-312-x86_64-linux-gnu.so PyInit__C 'PyModule_Create2 cusparseCreate' \
    $site/nvidia/math/lib/* $(runpath '$ORIGIN/../nvidia/math/lib')
)";

TEST_F(Loader, AShadowedLibraryIsOneFindingThatNamesTheCause) {
  build("KIND=runpath" + wheel_layout);
  EXPECT_THAT(check("lib").faults(), IsEmpty());
  const Ran run =
      cuvet("check lib old/* --gpu h100 --driver 580 --env LD_LIBRARY_PATH=old --why nvjitlink");
  EXPECT_EQ(run.exit_code, 1);
  expect_golden(replace_all(run.out, path(""), "/work/"), "check/shadowed.txt");
}

TEST_F(Loader, RpathBeatsTheSearchPath) {
  build("KIND=rpath" + wheel_layout);
  EXPECT_THAT(check("lib --env LD_LIBRARY_PATH=old").faults(), IsEmpty());
}

TEST_F(Loader, TakesThisMachinesSearchPathAndMarksWhatIsOutside) {
  build("KIND=runpath" + wheel_layout);
  EXPECT_THAT(shell("LD_LIBRARY_PATH=$PWD/old cuvet check lib --gpu h100").out,
              HasSubstr("libnvJitLink.so.12 (outside the input)"));
}

TEST_F(Loader, AnotherMajorVersionIsNoSubstitute) {
  build(
      R"(lib ../libcudnn.so.8 cudnnCreate@libcudnn.so.8 ''; lib lib/libcudnn.so.7 cudnnCreate@libcudnn.so.7 ''
           exe bin/app cudnnCreate ../libcudnn.so.8 $(runpath '$ORIGIN/../lib'))");
  EXPECT_THAT(check("bin/app").message("missing-library"),
              HasSubstr("lib/libcudnn.so.7 (outside the input) is another version"));
  must("ln -s libcudnn.so.7 lib/libcudnn.so.8");
  const Reported linked = check("bin/app");
  EXPECT_THAT(linked.faults(), ElementsAre("error[missing-symbol-version]"));
  EXPECT_THAT(linked.message("missing-symbol-version"),
              HasSubstr("libcudnn.so.8 is really libcudnn.so.7"));
}

TEST_F(Loader, TellsAStringAbiMismatchFromAnotherPyTorch) {
  build(R"(
    lib $site/torch/lib/libc10.so '_ZN3c104warnENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE _ZN3c109SetDeviceEab' ''
    lib $site/abi.abi3.so PyInit_abi _ZN3c104warnESs $site/torch/lib/libc10.so
    lib $site/other.abi3.so PyInit_other _ZN3c109SetDeviceEa $site/torch/lib/libc10.so
    lib $site/fine.abi3.so PyInit_fine '_Py_Dealloc _ZN3c109SetDeviceEab' $site/torch/lib/libc10.so)");
  const std::string site = "lib/python3.12/site-packages/";
  EXPECT_THAT(check(site + "abi.abi3.so").fix("missing-symbol"),
              HasSubstr("-D_GLIBCXX_USE_CXX11_ABI=1"));
  EXPECT_THAT(check(site + "other.abi3.so").message("missing-symbol"),
              HasSubstr("another PyTorch"));
  EXPECT_THAT(check(site + "fine.abi3.so").faults(), IsEmpty());
}

TEST_F(Loader, AModuleInheritsTheInterpretersRpathButOpensThroughItsLink) {
  build(
      R"(lib lib/libmkl.so.2 dgemm ''; lib lib/deps.abi3.so PyInit_deps dgemm lib/libmkl.so.2 $(rpath '$ORIGIN')
           mkdir -p $site/pkg; ln -s ../../../deps.abi3.so $site/pkg/; exe bin/python3.12 '')");
  const std::string module = "lib/python3.12/site-packages/pkg/deps.abi3.so";
  EXPECT_THAT(check(module).faults(), ElementsAre("error[missing-library]"));
  build("exe bin/python3.12 '' $(rpath '$ORIGIN/../lib')");
  EXPECT_THAT(check(module).faults(), IsEmpty());
}

TEST_F(Loader, AnAbsentBackendIsANoteButAnAbsentCoreLibraryIsNot) {
  build(
      R"(lib ../libcutensor.so.2 f ''; lib ../libcublas.so.9 f ''; lib $site/nvidia/rand/lib/libcurand.so.10 f ''
           lib $site/pkg/rand.abi3.so PyInit_rand f $site/nvidia/rand/lib/*; lib $site/pkg/tensor.abi3.so PyInit_tensor f ../libcutensor.so.2)");
  EXPECT_THAT(check("lib").findings(),
              testing::IsSupersetOf({"note[missing-library]", "note[assumed-library]"}));
  EXPECT_THAT(check("lib").faults(), IsEmpty());
  build("lib $site/pkg/blas.abi3.so PyInit_blas f ../libcublas.so.9");
  EXPECT_THAT(check("lib").faults(), ElementsAre("warning[missing-library]"));
  build("echo 'from . import blas' >$site/pkg/__init__.py");
  EXPECT_THAT(check("lib").faults(), ElementsAre("error[missing-library]"));
}

TEST_F(Loader, BreakingAPackageDoesNotTurnItsBackendsIntoErrors) {
  build(
      R"(lib ../libextra.so.0 f ''; lib ../libcudnn.so.7 f ''; lib $site/pkg/main.abi3.so PyInit_main f ../libcudnn.so.7
           lib $site/pkg/extra.abi3.so PyInit_extra f ../libcudnn.so.7 ../libextra.so.0)");
  const Reported run = check("lib");
  EXPECT_THAT(run.faults(), ElementsAre("error[missing-library]"));
  EXPECT_THAT(run.message("missing-library"), HasSubstr("libcudnn.so.7"));
}

TEST_F(Loader, InAnEnvironmentADamagedModuleIsAnErrorAndADamagedBystanderIsNot) {
  build(
      R"(lib $site/nvidia/rand/lib/libcurand.so.10 f ''; lib $site/good.abi3.so PyInit_good f $site/nvidia/rand/lib/*
           head -c 200 $site/good.abi3.so >$site/test_data.so)");
  EXPECT_THAT(check("lib").faults(), IsEmpty());
  build("mv $site/test_data.so $site/cut.abi3.so");
  EXPECT_THAT(check("lib").faults(), ElementsAre("error[damaged-file]"));
}

TEST_F(Loader, OnlyWhatIsReachedDecidesAndTheFeatureIsNamed) {
  write("old.fatbin", forge_fatbin("80 90"));
  build(
      R"(CODE=old.fatbin lib env/lib/libnccl.so.2 ncclAllReduce ''; lib env/lib/libcurand.so.10 f ''
           lib env/$site/pkg.abi3.so PyInit_pkg f env/lib/libcurand.so.10 $(rpath '$ORIGIN/../..')
           mkdir env/$site/nvidia_nccl_cu12-2.27.3.dist-info)");
  EXPECT_THAT(check("env --gpu b200").faults(), IsEmpty());
  build("lib env/$site/pkg.abi3.so PyInit_pkg f env/lib/lib* $(rpath '$ORIGIN/../..')");
  const Reported run = check("env --gpu h100,b200");
  EXPECT_THAT(run.message("no-kernel-image"),
              HasSubstr("multi-GPU fails: NCCL has no code for B200 (sm_100)"));
  EXPECT_EQ(run.json["stack"][0]["version"], "2.27.3");
  EXPECT_EQ(run.json["stack"][0]["verdicts"], (Strings{"runs", "fails"}));
}

TEST_F(Loader, TwoMajorsAreAnErrorOnlyInOneProcess) {
  build(R"(lib lib/libcudart.so.11.0 cudaMalloc@A ''; lib lib/libcudart.so.12 cudaMalloc@B ''
           lib lib/libops.so ops cudaMalloc lib/libcudart.so.11.0 $(runpath '$ORIGIN')
           exe bin/clean cudaMalloc lib/libcudart.so.12 $(runpath '$ORIGIN/../lib'))");
  EXPECT_THAT(check(".").faults(), IsEmpty());
  build(
      "exe bin/mixed 'cudaMalloc ops' lib/libcudart.so.12 lib/libops.so $(runpath "
      "'$ORIGIN/../lib')");
  EXPECT_THAT(check(".").faults(), ElementsAre("error[mixed-cuda-versions]"));
}

TEST_F(Loader, FollowsKnownDlopenEdges) {
  build(
      R"(SAYS='Cuda compilation tools, release 12.4, libnvrtc-builtins.so.12.4' lib rtc/libnvrtc.so.12 f ''
           SAYS=libcudnn_ops_infer.so lib dnn/libcudnn.so.8 f '' $(runpath '$ORIGIN')
           lib dnn/libcudnn_ops_infer.so.8 f ''; lib other/libcudnn_ops_infer.so.8 f ''
           lib ort/libonnxruntime_providers_shared.so Provider_GetHost ''
           lib ort/libonnxruntime_providers_cuda.so GetProvider Provider_GetHost)");
  EXPECT_THAT(check("rtc/libnvrtc.so.12").message("missing-library"),
              HasSubstr("libnvrtc-builtins.so.12.4"));
  build("lib rtc/libnvrtc-builtins.so.12.4 f ''");
  for (const char* file :
       {"rtc/libnvrtc.so.12", "dnn/libcudnn.so.8", "ort/libonnxruntime_providers_cuda.so"})
    EXPECT_THAT(check(file).faults(), IsEmpty()) << file;
  EXPECT_THAT(check("dnn/libcudnn.so.8 --env LD_LIBRARY_PATH=other").faults(),
              ElementsAre("warning[mixed-cuda-versions]"));
  must("rm dnn/libcudnn_ops_infer.so.8");
  EXPECT_THAT(check("dnn/libcudnn.so.8").faults(), ElementsAre("error[missing-library]"));
}

TEST_F(Loader, NoticesAnInterposedRuntime) {
  build(R"(lib libcudart.so.12 cudaMalloc@B ''; lib libleaky.so 'cudaMalloc leak' ''
           lib libuser.so user cudaMalloc libcudart.so.12 $(runpath '$ORIGIN')
           exe app 'leak user' libleaky.so libuser.so $(runpath '$ORIGIN'))");
  EXPECT_THAT(check("app").faults(), ElementsAre("warning[interposed-symbol]"));
  EXPECT_THAT(check("libuser.so --env LD_PRELOAD=./libleaky.so").findings(),
              Contains("note[interposed-symbol]"));
}

TEST_F(Loader, KnowsAStubByItsCodeWhereverItIs) {
  build(
      R"(RETURNS=34 lib copied/libcuda.so.1 cuInit ''; lib real/libcuda.so.1 cuInit ''; exe app cuInit real/libcuda.so.1)");
  EXPECT_THAT(check("app").faults(), IsEmpty());
  EXPECT_THAT(check("app --env LD_LIBRARY_PATH=real").faults(), IsEmpty());
  EXPECT_THAT(check("app --env LD_LIBRARY_PATH=copied").message("stub-libcuda"),
              HasSubstr("error 34"));
  // A static runtime opens the driver without naming it in any header.
  EXPECT_THAT(check(fixture("scale_program") + " --env LD_LIBRARY_PATH=copied").faults(),
              ElementsAre("error[stub-libcuda]"));
}

TEST_F(Loader, JudgesDriverCallsAgainstTheTargetsDriver) {
  build(
      "lib ../libcuda.so.1 'cuInit cuGreenCtxCreate' ''; lib lib.so f 'cuInit cuGreenCtxCreate "
      "?cuCtxCreate_v4' ../libcuda.so.1");
  const Reported run = check("lib.so --gpu h100 --driver 535,550");
  EXPECT_THAT(run.verdicts(), ElementsAre("fails", "no-gpu-code"));
  EXPECT_THAT(run.fix("driver-call-too-new"), HasSubstr("driver 550"));
}

TEST_F(Loader, ACompatLibraryHelpsOnlyTheRightDriverAndGpu) {
  build(R"(lib compat/libcuda.so.580.95.05 cuInit ''; ln -s libcuda.so.580.95.05 compat/libcuda.so.1
           echo '{"format":1,"driver":[535,570,580]}' >note; objcopy --add-section .note.cuda.fwd_compatibility=note compat/*.05
           lib libcudart.so.13 f '' $(rpath '$ORIGIN/compat'); exe app f libcudart.so.13 $(rpath '$ORIGIN'))");
  const auto faults = [&](const std::string& target) {
    return check("app --gpu " + target).faults();
  };
  EXPECT_THAT(faults("h100 --driver 535,580"), IsEmpty());
  EXPECT_THAT(check("app --gpu h100 --driver 535").message("forward-compatibility"),
              HasSubstr("brings CUDA 13.0"));
  EXPECT_THAT(faults("h100 --driver 595"), ElementsAre("error[compat-lib-stale]"));
  EXPECT_THAT(faults("h100 --driver 550"), Contains("error[compat-lib-stale]"));
  EXPECT_THAT(faults("rtx4090 --driver 570"), Contains("error[compat-lib-unsupported-gpu]"));
  EXPECT_THAT(faults("'RTX 4090 Laptop GPU' --driver 570"),
              Contains("error[compat-lib-unsupported-gpu]"));
  EXPECT_THAT(faults("h100 --driver 580.65.06,580.95.05"), IsEmpty());
  EXPECT_THAT(faults("h100 --driver 580.126.09"), ElementsAre("warning[compat-lib-stale]"));
  EXPECT_THAT(faults("rtx4090 --driver 580.65.06"),
              ElementsAre("error[compat-lib-unsupported-gpu]"));
}

TEST_F(Loader, JetsonsCompatLibraryIsKnownByItsCuda) {
  build(
      R"(lib cuda-13.0/compat/libcuda.so.1.1 cuInit ''; ln -s libcuda.so.1.1 cuda-13.0/compat/libcuda.so.1
           lib libcudart.so.13 f '' $(rpath '$ORIGIN/cuda-13.0/compat'); exe app f libcudart.so.13 $(rpath '$ORIGIN'))");
  const std::string on_orin = "app --gpu sm_87 --driver 540.4.0";
  EXPECT_THAT(check(on_orin).faults(), IsEmpty());
  EXPECT_THAT(check(on_orin).message("forward-compatibility"), HasSubstr("CUDA 13.0"));
  build(R"(echo '{"format":1,"CUDA version":"13.2"}' >note
           objcopy --add-section .note.cuda.fwd_compatibility=note cuda-13.0/compat/libcuda.so.1.1)");
  EXPECT_THAT(check(on_orin).message("forward-compatibility"), HasSubstr("CUDA 13.2"));
}

TEST_F(Loader, ChecksTheProcessorOnlyWhereItIsKnown) {
  write("hopper.fatbin", forge_fatbin("90 ptx90"));
  build("CODE=hopper.fatbin lib x86.so f '' -lc");
  write("arm.so", patched(read("x86.so"), offsetof(Elf64_Ehdr, e_machine), uint16_t{EM_AARCH64}));
  EXPECT_THAT(check("arm.so --gpu h100,gh200").verdicts(), ElementsAre("runs", "runs"));
  EXPECT_THAT(check("x86.so --gpu h100,gh200").verdicts(), ElementsAre("runs", "fails"));
  EXPECT_THAT(check("arm.so --cpu amd64").faults(), ElementsAre("error[wrong-processor]"));
}

TEST_F(Loader, TritonNeedsOnePtxasThatKnowsTheGpu) {
  build(
      R"(lib lib/libcurand.so.10 f ''; lib $site/triton/_C.abi3.so PyInit__C f lib/libcurand.so.10 $(rpath '$ORIGIN/../../..')
           SAYS='Cuda compilation tools, release 12.9, V12.9.86' exe $site/triton/backends/nvidia/bin/ptxas '')");
  const Reported run = check("lib --gpu b200,rubin");
  EXPECT_THAT(run.faults(), ElementsAre("warning[compiler-lacks-gpu]"));
  EXPECT_EQ(run.finding("compiler-lacks-gpu")["targets"].size(), 1);
  build(
      "SAYS='Cuda compilation tools, release 13.4, V13.4.59' exe "
      "$site/triton/backends/nvidia/bin/ptxas-blackwell ''");
  EXPECT_THAT(check("lib --gpu v100,rubin").faults(), IsEmpty());
}

TEST_F(Loader, NotesKernelsThatAreStubsOnTheGpu) {
  const auto entry = [](const std::string& arch, size_t code_size) {
    const std::string cubin = forge_cubin(arch, 3, 129, code_size);
    return patched(forge_fatbin(arch).substr(16, 64), 8, uint64_t{cubin.size()}) + cubin;
  };
  const std::string entries = entry("70", 128) + entry("80", 20000);
  write("k.fatbin", patched(forge_fatbin(""), 8, uint64_t{entries.size()}) + entries);
  EXPECT_THAT(check("k.fatbin --gpu v100").message("stub-kernels"), HasSubstr("3 kernels"));
  EXPECT_THAT(check("k.fatbin --gpu a100").findings(), Not(Contains("note[stub-kernels]")));
}

TEST_F(Loader, ListsFrameworkReleases) {
  const auto releases = report("frameworks onnxruntime-gpu --cuda 12").json["releases"];
  ASSERT_EQ(releases.size(), 2);
  EXPECT_EQ(releases[0]["cudnn"][0], 8);
  EXPECT_EQ(releases[1]["versions"], "1.18.1 to 1.30");
}

}  // namespace
}  // namespace cuvet::test
