#include "device/probes.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/lists.h"
#include "base/text.h"
#include "device/nvml.h"
#include "device/shared_library.h"

namespace cuvet {
namespace {

using std::chrono::milliseconds;

// The child's side of a list of steps. Each is announced first, so a hang has a name.
class StepLog {
 public:
  explicit StepLog(const SendRecord& send) : send_(send) {}

  void begin(const std::string& call) const { send_({"call", call}); }
  template <class T>
  void note(const std::string& name, const T& value) const {
    send_({name, fmt::format("{}", value)});
  }
  bool end(int status) const {
    note("status", status);
    return status == 0;
  }

 private:
  const SendRecord& send_;
};

ProbeSteps run_steps(milliseconds patience, const std::function<void(const StepLog&)>& body) {
  const ChildRun run = run_in_child(patience, [&](const SendRecord& send) { body(StepLog(send)); });
  ProbeSteps steps;
  for (const Record& record : run.records) {
    const std::string& name = record.at(0);
    if (name == "call")
      steps.push_back({record.at(1)});
    else if (name == "gpu")
      steps.back().gpu = record.at(1);
    else if (name == "status")
      steps.back().status = parse_number<int>(record.at(1));
    else
      steps.back().readings[name] = record.at(1);
  }
  if (!steps.empty()) steps.back().hung = run.end == ChildRun::End::hung && !steps.back().status;
  return steps;
}

std::optional<SharedLibrary> open_for_probe(const StepLog& log, const std::string& name) {
  log.begin("dlopen");
  try {
    SharedLibrary library(name);
    log.note("path", library.path());
    log.end(0);
    return library;
  } catch (const Error& error) {
    log.note("error", error.what());
    log.end(1);
    return std::nullopt;
  }
}

// Readings that an old driver or a small GPU lacks are left out.
void read_nvml_device(const StepLog& log, const NvmlGpu& gpu) {
  const auto note = [&](const char* name, const auto& reading) {
    if (reading) log.note(name, *reading);
  };
  if (const auto pci = gpu.pci()) {
    log.note("gpu", pci->address);
    log.note("pci_id", fmt::format("{:04x}", pci->device_id));
  }
  note("Name", gpu.name());
  note("VbiosVersion", gpu.vbios());
  note("Serial", gpu.serial());
  note("UUID", gpu.uuid());
  if (const auto arch = gpu.arch()) log.note("sm", arch->number());
  if (const auto busy = gpu.utilisation()) log.note("utilization", busy->gpu);
  const PcieLink link = gpu.pcie_link();
  note("CurrPcieLinkGeneration", link.generation);
  note("MaxPcieLinkGeneration", link.max_generation);
  note("CurrPcieLinkWidth", link.width);
  note("MaxPcieLinkWidth", link.max_width);
  note("temperature", gpu.temperature());
  if (const auto mig = gpu.mig_enabled()) log.note("mig", *mig ? 1 : 0);
  if (const auto rows = gpu.remapped_rows()) log.note("remap_failed", rows->failed ? 1 : 0);
  note("fabric_state", gpu.fabric_state());
  note("ecc", gpu.uncorrected_ecc_errors());
  note("slowdown", gpu.throttle_reasons());
}

// Logs a step whose status is that of the NVML call that fails in it.
void nvml_step(const StepLog& log, const std::string& call, const std::function<void()>& body) {
  log.begin(call);
  try {
    body();
    log.end(0);
  } catch (const NvmlError& error) {
    log.end(error.status());
  }
}

constexpr unsigned probe_word = 0xc0ffee;

std::string probe_ptx(int major) {
  return fmt::format(R"(.version 4.0
.target sm_{}
.address_size 64
.visible .entry probe(.param .u64 out) {{
  .reg .u64 address;
  ld.param.u64 address, [out];
  st.global.u32 [address], {};
  ret;
}})",
                     major >= 5 ? 50 : 30, probe_word);
}

int run_probe_kernel(const StepLog& log, const SharedLibrary& cuda, int index) {
  int status = 0;
  const auto call = [&](const char* function, auto... args) {
    if (status != 0) return;
    log.note("last_call", function);
    status = cuda.call(function, args...);
  };
  constexpr int capability_major = 75;
  int device = 0;
  int major = 0;
  char address[32] = {};
  call("cuDeviceGet", &device, index);
  call("cuDeviceGetPCIBusId", &address[0], int{sizeof address - 1}, device);
  log.note("gpu", &address[0]);
  call("cuDeviceGetAttribute", &major, capability_major, device);

  void* context = nullptr;
  void* module = nullptr;
  void* kernel = nullptr;
  uint64_t memory = 0;
  unsigned word = 0;
  void* parameters[] = {&memory};
  const std::string ptx = probe_ptx(major);
  call("cuDevicePrimaryCtxRetain", &context, device);
  call("cuCtxSetCurrent", context);
  call("cuModuleLoadData", &module, ptx.c_str());
  call("cuModuleGetFunction", &kernel, module, "probe");
  call("cuMemAlloc_v2", &memory, sizeof word);
  call("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, nullptr, &parameters[0], nullptr);
  call("cuMemcpyDtoH_v2", &word, memory, sizeof word);
  if (context != nullptr) cuda.call("cuDevicePrimaryCtxRelease", device);
  return status == 0 && word != probe_word ? -1 : status;
}

ProbeSteps probe_cuda_from(int first_gpu, milliseconds patience) {
  return run_steps(patience, [&](const StepLog& log) {
    ::setenv("CUDA_CACHE_DISABLE", "1", 1);
    for (const char* name : {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"}) ::unsetenv(name);
    const auto cuda = open_for_probe(log, "libcuda.so.1");
    if (!cuda) return;
    log.begin("cuInit");
    int count = 0;
    const int status = cuda->call("cuInit", 0U);
    if (!log.end(status != 0 ? status : cuda->call("cuDeviceGetCount", &count))) return;
    for (int index = first_gpu; index < count; ++index) {
      log.begin("kernel");
      log.note("index", index);
      log.end(run_probe_kernel(log, *cuda, index));
    }
  });
}

}  // namespace

std::string ProbeStep::reading(std::string_view name) const {
  const std::string* text = lookup(readings, name);
  return text != nullptr ? *text : "";
}

std::optional<int64_t> ProbeStep::number(std::string_view name) const {
  return parse_number<int64_t>(reading(name));
}

ProbeSteps probe_device_nodes(const std::vector<std::string>& paths, milliseconds patience) {
  return run_steps(patience, [&](const StepLog& log) {
    for (const std::string& path : paths) {
      log.begin("open");
      log.note("path", path);
      const Descriptor node(::open(path.c_str(), O_RDWR | O_CLOEXEC));
      log.end(node ? 0 : errno);
    }
  });
}

ProbeSteps probe_nvml(milliseconds patience) {
  return run_steps(patience, [](const StepLog& log) {
    const auto library = open_for_probe(log, Nvml::library_name);
    if (!library) return;
    std::optional<Nvml> nvml;
    nvml_step(log, "nvmlInit",
              [&] { log.note("version", nvml.emplace(*library).driver_version()); });
    for (unsigned index = 0; nvml && index < nvml->count(); ++index)
      nvml_step(log, "nvmlDevice", [&] { read_nvml_device(log, nvml->gpu(index)); });
  });
}

ProbeSteps probe_cuda(milliseconds patience) {
  const auto is_kernel = [](const ProbeStep& step) { return step.call == "kernel"; };
  ProbeSteps steps = probe_cuda_from(0, patience);
  // A GPU that takes its child down does not keep the others from being tried.
  for (size_t tried = 0; steps.size() > tried && is_kernel(steps.back()) && !steps.back().status;) {
    tried = steps.size();
    const auto next = static_cast<int>(filtered(steps, is_kernel).size());
    append(steps, filtered(probe_cuda_from(next, patience), is_kernel));
  }
  return steps;
}

}  // namespace cuvet
