#include "host/machine/chain.h"

#include <system_error>

#include "base/lists.h"
#include "base/text.h"
#include "device/nvml.h"
#include "device/probes.h"
#include "host/machine/survey.h"

namespace cuvet::host {
namespace {

using Outcome = ChainLink::Outcome;

constexpr int fabric_in_progress = 2;

class ChainTest {
 public:
  ChainTest(const Machine& machine, const Catalog& catalog, std::chrono::milliseconds patience,
            Timeline& timeline)
      : machine_(machine), catalog_(catalog), patience_(patience), timeline_(timeline) {}

  std::vector<ChainLink> run() && {
    std::vector<std::string> nodes;
    for (const char* path : {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/dxg"})
      if (machine_.exists(path)) nodes.emplace_back(path);
    for (const ProbeStep& step : probe_device_nodes(nodes, patience_))
      if (returned(step, "open", step.reading("path"))) add_node(step);
    const bool jetson = machine_.exists("/etc/nv_tegra_release");  // Most have no working NVML.
    for (const ProbeStep& step : jetson ? ProbeSteps{} : probe_nvml(patience_))
      if (returned(step, "nvml", gpu_of(step))) add_nvml(step);
    for (const ProbeStep& step : probe_cuda(patience_))
      if (returned(step, step.call == "kernel" ? "kernel" : "cuInit", gpu_of(step))) add_cuda(step);
    return std::move(links_);
  }

 private:
  static std::string gpu_of(const ProbeStep& step) {
    return step.gpu.empty() ? "" : pci_address(step.gpu);
  }

  bool returned(const ProbeStep& step, const std::string& test, const std::string& subject) {
    if (step.status) return true;
    const std::string call =
        step.reading("last_call").empty() ? step.call : step.reading("last_call");
    const std::string text = step.hung ? fmt::format("{} did not return within {:g} s", call,
                                                     static_cast<double>(patience_.count()) / 1000)
                                       : call + " crashed";
    timeline_.observe_gpu(gpu_of(step), Sign::call_hung, text, call);
    links_.push_back({test, subject, Outcome::failed, text});
    return false;
  }

  void add_node(const ProbeStep& step) {
    const std::string path = step.reading("path");
    if (step.passed()) return links_.push_back({"open", path, Outcome::passed});
    const int error = step.status.value_or(0);
    const std::string cause = std::generic_category().message(error);
    links_.push_back({"open", path, Outcome::failed, cause});
    const std::string text = fmt::format("opening {}: {}", path, cause);
    if (error == EPERM || error == EACCES)
      timeline_.observe(Sign::node_refused, text, error == EPERM ? "EPERM" : "EACCES", path);
    else if (path.ends_with("uvm"))
      timeline_.observe(Sign::uvm_broken, text);
  }

  void add_library(const ProbeStep& step, Sign sign, const std::string& test) {
    if (step.passed()) {
      observe_library(machine_, sign, step.reading("path"), timeline_);
      return;
    }
    links_.push_back({test, "", Outcome::skipped, step.reading("error")});
    if (sign == Sign::libcuda) timeline_.observe(Sign::libcuda_missing, step.reading("error"));
  }

  void add_nvml(const ProbeStep& step) {
    if (step.call == "dlopen") return add_library(step, Sign::libnvml, "nvml");
    // A scheduler keeps a job from the GPUs that are not its own.
    constexpr int no_permission = 4;
    if (step.call == "nvmlDevice" && step.status == no_permission) {
      links_.push_back({"nvml", "", Outcome::skipped, "a GPU is not this process's to use"});
    } else if (!step.passed()) {
      const int status = step.status.value_or(0);
      links_.push_back({"nvml", "", Outcome::failed, nvml_error_text(status)});
      timeline_.observe(Sign::nvml_error, fmt::format("{}: {}", step.call, nvml_error_text(status)),
                        std::to_string(status));
    } else if (step.call == "nvmlInit") {
      const std::string version = step.reading("version");
      links_.push_back({"nvml", "", Outcome::passed, "driver " + version});
      timeline_.observe(Sign::driver_version, "NVML reports driver " + version, version);
    } else {
      add_readings(step);
    }
  }

  void add_readings(const ProbeStep& step) {
    const std::string gpu = step.gpu.empty() ? fmt::format("#{}", unnamed_gpus_++) : gpu_of(step);
    // A clue of up to two readings, if the first was made.
    const auto copy = [&](Sign sign, std::string_view label, const char* name,
                          const char* other = "") {
      const std::string value = step.reading(name);
      const std::string most = step.reading(other);
      if (value.empty()) return;
      timeline_.observe_gpu(
          gpu, sign, fmt::format("NVML: {} {}{}", label, value, most.empty() ? "" : " of " + most),
          value, most);
    };
    const auto alarm = [&](bool raised, Sign sign, std::string_view text) {
      if (raised) timeline_.observe_gpu(gpu, sign, fmt::format("NVML: {}", text));
    };
    alarm(true, Sign::gpu_works, "the GPU answers");
    timeline_.observe_gpu(gpu, Sign::gpu_serial, "", step.reading("Serial"), step.reading("UUID"));
    copy(Sign::gpu_id, "PCI id", "pci_id");
    copy(Sign::gpu_name, "name", "Name", "sm");
    copy(Sign::gpu_firmware, "VBIOS", "VbiosVersion");
    copy(Sign::utilization, "percent busy:", "utilization");
    copy(Sign::temperature, "degrees Celsius:", "temperature");
    copy(Sign::link_generation, "PCIe generation", "CurrPcieLinkGeneration",
         "MaxPcieLinkGeneration");
    copy(Sign::link_width, "PCIe lanes:", "CurrPcieLinkWidth", "MaxPcieLinkWidth");
    const auto reasons = static_cast<uint64_t>(step.number("slowdown").value_or(0));
    if ((reasons & throttle::thermal) != 0)
      timeline_.observe_gpu(gpu, Sign::thermal_slowdown, "NVML: thermal slowdown is active",
                            (reasons & throttle::hardware_thermal) != 0 ? "hw" : "sw");
    alarm((reasons & throttle::power_brake) != 0, Sign::power_brake, "the power brake is active");
    alarm(step.number("remap_failed") > 0, Sign::remap_failed, "a row remapping has failed");
    alarm(step.number("ecc") > 0, Sign::ecc_errors,
          step.reading("ecc") + " uncorrected memory errors since the driver loaded");
    alarm(step.number("fabric_state") == fabric_in_progress, Sign::fabric_pending,
          "the fabric state is In Progress");
    alarm(step.number("mig") == 1, Sign::mig_enabled, "MIG mode is on");
  }

  void add_cuda(const ProbeStep& step) {
    if (step.call == "dlopen") return add_library(step, Sign::libcuda, "cuInit");
    const std::string gpu = gpu_of(step);
    if (step.passed()) {
      links_.push_back({step.call, gpu, Outcome::passed});
      if (step.call != "kernel") return;
      timeline_.observe_gpu(gpu, Sign::gpu_works, "a kernel ran");
      return timeline_.observe_gpu(gpu, Sign::kernel_ran, "a kernel ran");
    }
    constexpr int out_of_memory = 2;
    constexpr int exclusively_held = 46;
    const int status = step.status.value_or(0);
    const std::string error = status < 0 ? "it gave a wrong result" : catalog_.quote_error(status);
    if (step.call == "kernel" && (status == out_of_memory || status == exclusively_held))
      return links_.push_back({step.call, gpu, Outcome::skipped, "the GPU is taken: " + error});
    links_.push_back({step.call, gpu, Outcome::failed, error});
    const std::string call =
        step.call == "kernel" && status > 0 ? step.reading("last_call") : step.call;
    timeline_.observe_gpu(gpu, Sign::cuda_error, call + ": " + error, std::to_string(status));
  }

  const Machine& machine_;
  const Catalog& catalog_;
  std::chrono::milliseconds patience_;
  Timeline& timeline_;
  std::vector<ChainLink> links_;
  int unnamed_gpus_ = 0;
};

}  // namespace

std::vector<ChainLink> test_chain(const Machine& machine, const Catalog& catalog,
                                  std::chrono::milliseconds patience, Timeline& timeline) {
  return ChainTest(machine, catalog, patience, timeline).run();
}

}  // namespace cuvet::host
