// Faults in what is installed, and the commands that cure them.

#include "support/package_builder.h"

namespace cuvet::test {
namespace {

using PackageFaults = PackageBuilder;

TEST_F(PackageFaults, ACpuBuildFailsUnlessItIsBesideThePoint) {
  install("torch 2.9.0+cpu ''");
  const Reported alone = judge();
  EXPECT_THAT(alone.verdicts(), ElementsAre("fails"));
  EXPECT_THAT(alone.fix("cpu-only-build"), HasSubstr("pip install torch==2.9.0+cu130 --index-url"));
  EXPECT_THAT(judge("--gpu h100 --driver 570").fix("cpu-only-build"), HasSubstr("+cu128"));
  install("CODE=wide.fatbin mod own/_C.so ''; py own/__init__.py ''; dist own 1.0 '' own");
  EXPECT_THAT(judge().faults(), IsEmpty());
  EXPECT_THAT(verdicts_of(judge(), "torch"), ElementsAre("no-gpu-code"));
  install("dist own 1.0 torch own");
  EXPECT_THAT(judge().message("cpu-only-build"), HasSubstr("own needs its GPU support"));
}

TEST_F(PackageFaults, ACompanionWithoutCudaDegradesItsFramework) {
  install(
      R"(torch 2.9.0 ''; SAYS='Not compiled with GPU support' mod meshes/_C.so c10 $S/torch/lib/libc10.so
             py meshes/__init__.py 'import torch' 'from . import _C'; dist meshes 0.7 torch meshes)");
  EXPECT_THAT(judge().faults(), ElementsAre("warning[cpu-only-build]"));
}

TEST_F(PackageFaults, APinIsBrokenByAnOlderLibraryAndNotByANewer) {
  const auto with_cudnn = [&](const std::string& version) {
    install("rm -rf env; wheel nvidia-cudnn-cu12 " + version + R"( cudnn libcudnn.so.9 cudnnCreate
            torch 2.9.0 nvidia-cudnn-cu12==9.10.2.21 $S/nvidia/cudnn/lib/libcudnn.so.9)");
    return judge();
  };
  const Reported older = with_cudnn("9.1.0.70");
  EXPECT_THAT(older.faults(), ElementsAre("error[broken-pin]"));
  EXPECT_THAT(older.fix("broken-pin"), HasSubstr("pip install nvidia-cudnn-cu12==9.10.2.21"));
  EXPECT_THAT(with_cudnn("9.10.1.4").faults(), IsEmpty());
  EXPECT_THAT(with_cudnn("9.24.0.43").faults(), IsEmpty());
}

TEST_F(PackageFaults, AMissingSymbolIsBlamedOnThePinThatExplainsIt) {
  install(R"(wheel nvidia-nccl-cu12 2.20.5 nccl libnccl.so.2 ncclAllReduce
             USES=ncclCommShrink torch 2.9.0 nvidia-nccl-cu12==2.27.5 $S/nvidia/nccl/lib/libnccl.so.2
             echo uv >$S/nvidia_nccl_cu12-2.20.5.dist-info/INSTALLER)");
  const Reported run = judge();
  EXPECT_THAT(run.faults(), ElementsAre("error[missing-symbol]"));
  EXPECT_THAT(run.fix("missing-symbol"), HasSubstr("uv pip install nvidia-nccl-cu12==2.27.5"));
  must("rm env/lib/*/site-packages/nvidia/nccl/lib/*");
  EXPECT_THAT(judge().fix("missing-library"),
              HasSubstr("nvidia-nccl-cu12==2.20.5 --force-reinstall"));
  must("rm -r env/lib/*/site-packages/nvidia*");
  EXPECT_THAT(judge().fix("missing-library"), HasSubstr("pip install nvidia-nccl-cu12==2.27.5"));
}

TEST_F(PackageFaults, AnExactVersionUnderAnExtraIsOnlyWhatWasTested) {
  const auto with_bound = [&](const std::string& bound) {
    install(R"(wheel nvidia-cublas-cu12 12.1.3 cublas libcublas.so.12 cublasCreate
               torch 2.9.0 "nvidia-cublas-cu12)" +
            bound + R"(; extra == 'cuda'" $S/nvidia/cublas/lib/*)");
    return judge().faults();
  };
  EXPECT_THAT(with_bound("==12.3.4"), IsEmpty());
  EXPECT_THAT(with_bound(">=12.3"), ElementsAre("warning[broken-pin]"));
}

TEST_F(PackageFaults, AFrameworkIsTiedToTheTritonThatItPins) {
  install("torch 2.8.0 triton==3.4.0; py triton/__init__.py ''; dist triton 3.5.0 '' triton");
  EXPECT_THAT(judge().fix("broken-pin"), HasSubstr("pip install triton==3.4.0"));
}

TEST_F(PackageFaults, APackageMayHaveLostItsFilesToAnother) {
  install("torch 2.8.0 ''; rm $S/torch/__init__.py");
  EXPECT_THAT(judge().fix("lost-files"), HasSubstr("pip install torch==2.8.0 --force-reinstall"));
}

TEST_F(PackageFaults, OfLibrariesForEachPyTorchOnlyOneMustLoad) {
  install(R"(torch 2.2.1 ''; lib $S/g/libops_pytorch_2.0.1.so f _ZN3c103oldEv $S/torch/lib/libc10.so
             lib $S/g/libops_pytorch_2.2.1.so f c10 $S/torch/lib/libc10.so; py g/__init__.py 'import torch'; dist g 2.1 torch g)");
  EXPECT_THAT(judge().faults(), IsEmpty());
  install("rm -r $S/torch-*; torch 2.2.2 ''");
  EXPECT_THAT(judge().fix("missing-variant"), HasSubstr("pip install torch==2.2.1"));
}

TEST_F(PackageFaults, APackageThatWritesItsOwnPtxRuns) {
  install(
      R"(SAYS='libcuda.so.1\0cuLaunchKernel .target sm_%u' lib $S/jit/libcore.so f ''; py jit/__init__.py ''; dist jit 1.0 '' jit)");
  const Reported run = judge();
  EXPECT_THAT(run.verdicts(), ElementsAre("runs"));
  EXPECT_EQ(run.json["not_judged"][0]["package"], "jit");
}

TEST_F(PackageFaults, APairMustBeOfOneVersion) {
  install(
      R"(CODE=wide.fatbin mod jax_cuda12_plugin/_linalg.so ''; dist jax-cuda12-plugin 0.9.2 '' jax_cuda12_plugin
             mod jaxlib/_jax.so ''; dist jaxlib 0.9.0 '' jaxlib)");
  EXPECT_THAT(judge().fix("broken-pin"), HasSubstr("jax-cuda12-plugin==0.9.0 jaxlib==0.9.0"));
  install("rm -r $S/jaxlib-*; dist jaxlib 0.4.34 '' jaxlib");
  EXPECT_THAT(judge().faults(), IsEmpty());
}

TEST_F(PackageFaults, OfTwoOwnersTheFileOnDiskTellsWhoWon) {
  const std::string gpu = R"(CODE=wide.fatbin lib $S/onnxruntime/libprovider.so f ''
      SAYS=gpu mod onnxruntime/state.so ''; dist onnxruntime-gpu 1.23 '' onnxruntime
)";
  const std::string cpu =
      "SAYS=cpu mod onnxruntime/state.so ''; dist onnxruntime 1.23 '' onnxruntime/state.so\n";
  install(gpu + cpu);
  const Reported run = judge();
  EXPECT_THAT(run.faults(), ElementsAre("error[overwritten-files]"));
  EXPECT_THAT(
      run.fix("overwritten-files"),
      HasSubstr("pip uninstall -y onnxruntime onnxruntime-gpu\npip install onnxruntime-gpu==1.23"));
  install(gpu);
  EXPECT_THAT(judge().faults(), IsEmpty());
}

TEST_F(PackageFaults, ACpuBuildMayHaveLeftNothingOfTheGpuBuild) {
  install(R"(SAYS=gpu mod onnxruntime/state.so ''; dist onnxruntime-gpu 1.23 '' onnxruntime
             SAYS=cpu mod onnxruntime/state.so ''; dist onnxruntime 1.23 '' onnxruntime)");
  EXPECT_THAT(judge().fix("cpu-only-build"),
              HasSubstr("pip uninstall -y onnxruntime onnxruntime-gpu\n"));
}

TEST_F(PackageFaults, ACompanionFollowsAFrameworkThatAnotherPins) {
  install(R"(torch 2.6.0 ''; py vision/__init__.py ''; dist vision 1.0 torch==2.6.0 vision
             CODE=wide.fatbin mod audio/_C.so '' $S/torch/lib/libtorch_cuda.so
             py audio/__init__.py 'import torch' 'from . import _C'; dist audio 2.10 torch==2.10.0 audio)");
  EXPECT_THAT(judge().fix("broken-pin"), HasSubstr("pip install audio torch==2.6.0"));
}

TEST_F(PackageFaults, ALibraryIsPickedByPyTorchsCuda) {
  install(
      R"sh(torch 2.8.0 ''; for v in 118 126; do CODE=wide.fatbin lib $S/bits/libbits_cuda$v.so f ''; done
             py bits/__init__.py 'import torch' 'CDLL("libbits_cuda%s.so" % env.get("BITS_CUDA_VERSION", torch.version.cuda))'
             dist bits 0.45 torch bits)sh");
  EXPECT_THAT(judge().fix("missing-variant"), HasSubstr("BITS_CUDA_VERSION=126"));
  EXPECT_THAT(judge("--env BITS_CUDA_VERSION=126").faults(), IsEmpty());
  install("echo 'nearest = max(here.glob(pattern))' >>$S/bits/__init__.py");
  EXPECT_THAT(judge().faults(), IsEmpty());
}

TEST_F(PackageFaults, AModuleMustSuitThePythonAndNumPyThatItMeets) {
  install(R"(CODE=wide.fatbin mod old/_C.cpython-311-x86_64-linux-gnu.so ''
             py old/__init__.py 'from . import _C'; dist old 1.0 '' old)");
  EXPECT_THAT(judge().message("wrong-python"),
              HasSubstr("for Python 3.11, and this is Python 3.12"));
  install(
      R"(SAYS='numpy.core._multiarray_umath _ARRAY_API' CODE=wide.fatbin mod old/_C.cpython-312-x86_64-linux-gnu.so PyImport_ImportModule
             py numpy/__init__.py ''; dist numpy 1.26.4 '' numpy)");
  EXPECT_THAT(judge().faults(), IsEmpty());
  install("rm -r $S/numpy-*; dist numpy 2.1.3 '' numpy");
  EXPECT_THAT(judge().fix("wrong-numpy"), HasSubstr("pip install 'numpy<2'"));
}

TEST_F(PackageFaults, AStrayModuleForAnotherPythonIsANote) {
  install(
      R"(CODE=wide.fatbin mod ops/_C.abi3.so ''; CODE=wide.fatbin mod ops/_more.cpython-310-x86_64-linux-gnu.so ''
             py ops/__init__.py 'from . import _C'; dist ops 1.0 '' ops)");
  const Reported run = judge();
  EXPECT_THAT(run.faults(), IsEmpty());
  EXPECT_THAT(run.message("wrong-python"), HasSubstr("_more is for Python 3.10"));
}

TEST_F(PackageFaults, ACpuBuildThatCameAlongIsNoFaultBesideOtherKernels) {
  install(R"(mod onnxruntime/state.so ''; dist onnxruntime 1.23 '' onnxruntime
             CODE=wide.fatbin mod engine/_C.so ''; py engine/__init__.py 'from . import _C'; dist engine 1.0 '' engine
             py cli/__init__.py ''; dist cli 1.0 'engine|onnxruntime' cli)");
  EXPECT_THAT(judge().faults(), IsEmpty());
}

TEST_F(PackageFaults, LibrariesOfSeveralExtrasAreAllPutOnTheSearchPath) {
  install(R"(lib libcublas.so.12 cublasCreate ''; lib libcufft.so.11 cufftPlan ''
             CODE=wide.fatbin mod infer/_C.so 'cublasCreate cufftPlan' libcublas.so.12 libcufft.so.11
             py infer/__init__.py 'from . import _C'
             dist infer 1.0 'nvidia-cufft-cu12~=11.0; extra == "fft"' infer)");
  EXPECT_THAT(judge().fix("missing-library"), HasSubstr("nvidia/cufft/lib"));
}

TEST_F(PackageFaults, ARunTimeCompilerMustBeThereKnowTheGpuAndSuitTheDriver) {
  install(
      "torch 2.9.0 ''; py flashinfer/__init__.py ''; dist flashinfer-python 0.6 torch flashinfer");
  const Reported without = judge();
  EXPECT_THAT(without.faults(), ElementsAre("warning[missing-compiler]"));
  EXPECT_THAT(without.message("not-judged"),
              HasSubstr("flashinfer-python: kernels that it downloads"));
  EXPECT_EQ(without.json["not_judged"][0]["package"], "flashinfer-python");
  install("SAYS='Cuda compilation tools, release 12.4, V' exe env/bin/nvcc ''");
  EXPECT_THAT(judge().faults(), IsEmpty());
  EXPECT_THAT(judge("--gpu rtx5090").faults(), ElementsAre("warning[compiler-lacks-gpu]"));
  install("SAYS='Cuda compilation tools, release 13.0, V' exe env/bin/nvcc ''");
  EXPECT_THAT(judge("--gpu h100 --driver 570").faults(), ElementsAre("warning[compiler-too-new]"));
}

TEST_F(PackageFaults, PtxFromNvrtcNeedsADriverAsNewAsItsCompiler) {
  install(
      R"(SAYS='Cuda compilation tools, release 12.8, V' lib $S/md/libnvrtc.so.12 nvrtcGetPTX ''; lib libcuda.so.1 cuModuleLoad ''
             mod md/_sim.so 'nvrtcGetPTX cuModuleLoad' $S/md/libnvrtc.so.12 libcuda.so.1 $(rpath '$ORIGIN')
             py md/__init__.py 'from . import _sim'; dist md 8.1 '' md)");
  const Reported run = judge("--gpu a100 --driver 550,570");
  EXPECT_THAT(verdicts_of(run, "md"), ElementsAre("fails", "runs"));
  EXPECT_THAT(run.fix("compiler-too-new"), HasSubstr("use driver 570"));
}

TEST_F(PackageFaults, AFrameworkForAnotherCudaIsToldTheReleasesThatAgree) {
  install(R"(torch 2.8.0 ''; lib libcublas.so.11 cublasCreate ''
             CODE=wide.fatbin mod onnxruntime/state.so cublasCreate libcublas.so.11; dist onnxruntime-gpu 1.17.0 '' onnxruntime)");
  EXPECT_THAT(judge().fix("missing-library"),
              HasSubstr("pip install 'onnxruntime-gpu>=1.18.1,<1.27' torch==2.8.0"));
}

TEST_F(PackageFaults, TritonNeedsTheSystemsCompilerAndPythonsHeaders) {
  install(
      "exe env/bin/python3.12 ''; torch 2.9.0 triton; py triton/__init__.py ''; dist triton 3.5.0 "
      "'' triton");
  EXPECT_THAT(check("--root . env").message("missing-compiler"),
              HasSubstr("a C compiler and Python.h are not found"));
  EXPECT_THAT(judge().faults(), IsEmpty());
}

TEST_F(PackageFaults, AnUnknownPackageThatBuildsItsKernelsNeedsNvcc) {
  install(
      R"(for k in a b c; do py splat/$k.cu ''; done; py splat/__init__.py 'def build(): import torch.utils.cpp_extension'
             dist splat 1.5 '' splat)");
  EXPECT_THAT(judge().message("missing-compiler"),
              HasSubstr("splat 1.5 compiles at run time, and nvcc"));
}

TEST_F(PackageFaults, CondaPackagesGetCondaCommands) {
  install(R"(lib libcublas.so.12 cublasCreate ''
             CODE=wide.fatbin exe env/bin/gmx cublasCreate libcublas.so.12; mkdir env/conda-meta
             echo '{"depends": ["libcublas >=12.4,<13.0a0"], "files": ["bin/gmx"]}' >env/conda-meta/gromacs-2025.3-cuda_0.json)");
  const Reported run = judge();
  EXPECT_THAT(verdicts_of(run, "gromacs"), ElementsAre("fails"));
  EXPECT_THAT(run.fix("missing-library"), HasSubstr("conda install 'libcublas>=12.4,<13.0a0'"));
}

TEST_F(PackageFaults, NamesFromMetadataStayTextInCommands) {
  install(
      R"sh(CODE=wide.fatbin mod p/_C.cpython-39-x.so ''; py p/__init__.py 'from . import _C'; dist p 1 '' p
               printf 'Name: --p\nVersion: 1;touch x\n' >$S/p-1.dist-info/METADATA)sh");
  EXPECT_THAT(judge().fix("wrong-python"), HasSubstr("pip install 'p==1;touch x' --force"));
}

using RefusedFiles = PackageBuilder;

TEST_F(RefusedFiles, AnExecutableStackFailsFromGlibc241) {
  const auto with_glibc = [&](const std::string& version) {
    install("lib usr/lib/libc.so.6 open@GLIBC_" + version + R"( ''
            CODE=wide.fatbin mod t/_ext.so '' -Wl,-z,execstack; py t/__init__.py 'from . import _ext'; dist t 4.4 '' t)");
    return check("--root . env");
  };
  EXPECT_THAT(with_glibc("2.41").faults(), ElementsAre("error[executable-stack]"));
  EXPECT_THAT(with_glibc("2.39").findings(), Contains("note[executable-stack]"));
}

TEST_F(RefusedFiles, AnEmptyLibcudaIsWhatCudaOpens) {
  install(R"(lib usr/lib/libcudart.so.12 cudaMalloc ''; : >usr/lib/libcuda.so.1
             CODE=wide.fatbin mod t/_ext.so cudaMalloc usr/lib/libcudart.so.12; dist t 1 '' t)");
  EXPECT_THAT(check("--root . env").faults(), ElementsAre("error[empty-libcuda]"));
}

TEST_F(RefusedFiles, ALostLinkAndAnEarlierImportAreNamedAsCauses) {
  install(
      R"(lib usr/lib/libstdc++.so.6 old@GLIBCXX_3.4 ''; lib env/lib/libstdc++.so.6 'old@GLIBCXX_3.4 new@GLIBCXX_3.4.30' ''
             torch 2.1.0 '' usr/lib/libstdc++.so.6
             CODE=wide.fatbin mod m/_C.so new env/lib/libstdc++.so.6 $(rpath '$ORIGIN/../../..')
             py m/__init__.py 'import torch' 'from . import _C'; dist m 1 torch m)");
  EXPECT_THAT(check("--root . env").fix("missing-symbol-version"),
              HasSubstr("LD_PRELOAD=/env/lib/libstdc++.so.6"));
  must("mv env/lib/libstdc++.so.6 env/lib/libstdc++.so.6.0.33");
  EXPECT_THAT(check("--root . env").fix("missing-symbol-version"),
              HasSubstr("ln -sf libstdc++.so.6.0.33 /env/lib/libstdc++.so.6"));
}

TEST_F(RefusedFiles, TheHalvesOfCublasMustBeOfOneRelease) {
  install(
      R"(b=$S/nvidia/cublas/lib; lib $b/libcublasLt.so.12 cublasLtMatmul ''; lib kit/libcublasLt.so.12 cublasLtMatmul ''
             lib $b/libcublas.so.12 cublasCreate cublasLtMatmul $b/libcublasLt.so.12 $(runpath '$ORIGIN')
             dist nvidia-cublas-cu12 12.8.4 '' nvidia/cublas; torch 2.9.0 nvidia-cublas-cu12 $b/libcublas.so.12)");
  EXPECT_THAT(judge().faults(), IsEmpty());
  EXPECT_THAT(judge("--env LD_LIBRARY_PATH=kit").fix("mixed-cuda-versions"),
              HasSubstr("kit off LD_LIBRARY_PATH"));
}

}  // namespace
}  // namespace cuvet::test
