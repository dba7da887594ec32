#include "device/probes.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/lists.h"
#include "base/text.h"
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
void read_nvml_device(const StepLog& log, const SharedLibrary& nvml, void* device) {
  const auto ask = [&](const char* function, auto... args) {
    return nvml.has(function) && nvml.call(function, device, args...) == 0;
  };
  struct {
    char legacy_bus_id[16];
    unsigned domain, bus, device, id, subsystem;
    char bus_id[32];
  } pci{};
  if (ask("nvmlDeviceGetPciInfo_v3", &pci)) {
    log.note("gpu", &pci.bus_id[0]);
    log.note("pci_id", fmt::format("{:04x}", pci.id >> 16));
  }
  for (const char* name : {"Name", "VbiosVersion", "Serial", "UUID"}) {
    char text[97] = {};
    if (ask(fmt::format("nvmlDeviceGet{}", name).c_str(), &text[0], unsigned{sizeof text - 1}))
      log.note(name, &text[0]);
  }
  int major = 0;
  int minor = 0;
  if (ask("nvmlDeviceGetCudaComputeCapability", &major, &minor)) log.note("sm", major * 10 + minor);

  unsigned words[7] = {};
  if (ask("nvmlDeviceGetUtilizationRates", &words[0])) log.note("utilization", words[0]);
  for (const char* name :
       {"CurrPcieLinkGeneration", "MaxPcieLinkGeneration", "CurrPcieLinkWidth", "MaxPcieLinkWidth"})
    if (ask(fmt::format("nvmlDeviceGet{}", name).c_str(), &words[0])) log.note(name, words[0]);
  if (ask("nvmlDeviceGetTemperature", 0, &words[0])) log.note("temperature", words[0]);
  if (ask("nvmlDeviceGetMigMode", &words[0], &words[1])) log.note("mig", words[0]);
  if (ask("nvmlDeviceGetRemappedRows", &words[0], &words[1], &words[2], &words[3]))
    log.note("remap_failed", words[3]);
  // nvmlGpuFabricInfo_t ends with one byte of state, after a UUID and two words.
  if (ask("nvmlDeviceGetGpuFabricInfo", &words[0])) log.note("fabric_state", words[6] & 0xff);

  constexpr int uncorrected = 1;
  constexpr int since_load = 0;
  unsigned long long wide = 0;
  if (ask("nvmlDeviceGetTotalEccErrors", uncorrected, since_load, &wide)) log.note("ecc", wide);
  if (ask("nvmlDeviceGetCurrentClocksEventReasons", &wide) ||
      ask("nvmlDeviceGetCurrentClocksThrottleReasons", &wide))
    log.note("slowdown", wide);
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
    const auto nvml = open_for_probe(log, "libnvidia-ml.so.1");
    if (!nvml) return;
    log.begin("nvmlInit");
    char version[81] = {};
    unsigned count = 0;
    int status = nvml->call("nvmlInit_v2");
    if (status == 0) status = nvml->call("nvmlSystemGetDriverVersion", &version[0], 80U);
    if (status == 0) status = nvml->call("nvmlDeviceGetCount_v2", &count);
    log.note("version", &version[0]);
    if (!log.end(status)) return;
    for (unsigned index = 0; index < count; ++index) {
      log.begin("nvmlDevice");
      void* device = nullptr;
      status = nvml->call("nvmlDeviceGetHandleByIndex_v2", index, &device);
      if (status == 0) read_nvml_device(log, *nvml, device);
      log.end(status);
    }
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
