#include "telemetry/sampler.h"

#include <sys/stat.h>

#include <fstream>

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"

namespace cuvet::watch {
namespace {

// A little under whole seconds, so that jitter does not skip a turn.
constexpr double surroundings_period = 0.9;
constexpr double energy_period = 4.9;
constexpr double health_period = 9.9;

// Whole, and rounded up, as nvidia-smi gives them.
double whole_mib(uint64_t bytes) { return static_cast<double>((bytes + 0xfffff) >> 20); }

Identity identify(const NvmlGpu& gpu) {
  const auto pci = gpu.pci();
  const auto minor = gpu.minor_number();
  return {std::to_string(gpu.index()), gpu.name().value_or(""), gpu.uuid().value_or(""),
          pci ? pci->address : "", minor ? fmt::format("nvidia{}", *minor) : ""};
}

// In a container NVML may give the host's number, which here is another process or none.
std::string process_name(unsigned pid) {
  constexpr ino_t first_pid_namespace = 0xeffffffc;
  struct stat ours {};
  bool same = ::stat("/proc/self/ns/pid", &ours) == 0 && ours.st_ino == first_pid_namespace;
  std::string line;
  for (std::ifstream maps(fmt::format("/proc/{}/maps", pid)); !same && std::getline(maps, line);)
    same = contains(line, "/dev/nvidia") || contains(line, "/libcuda.so");
  std::ifstream name(fmt::format("/proc/{}/comm", pid));
  return same && std::getline(name, line) ? line : "";
}

void read_load(const NvmlGpu& gpu, Sample& sample) {
  using enum Reading;
  auto& value = sample.value;
  value(power_watts) = gpu.average_power_watts();
  value(instant_power_watts) = gpu.power_watts();
  value(sm_clock_mhz) = gpu.sm_clock_mhz();
  value(memory_clock_mhz) = gpu.memory_clock_mhz();
  value(celsius) = gpu.temperature();
  sample.reasons = gpu.throttle_reasons();
  value(busy_percent) = value(memory_busy_percent) = std::nullopt;
  if (const auto busy = gpu.utilisation()) {
    value(busy_percent) = busy->gpu;
    value(memory_busy_percent) = busy->memory;
  }
  value(memory_used_mib) = value(memory_free_mib) = value(memory_total_mib) = std::nullopt;
  if (const auto memory = gpu.memory()) {
    value(memory_used_mib) = whole_mib(memory->used);
    value(memory_free_mib) = whole_mib(memory->free);
    value(memory_total_mib) = whole_mib(memory->total);
  }
}

void read_surroundings(const NvmlGpu& gpu, Sample& sample, bool traffic) {
  using enum Reading;
  auto& value = sample.value;
  value(memory_celsius) = gpu.memory_temperature();
  value(fan_percent) = gpu.fan_percent();
  const PcieLink link = gpu.pcie_link();
  value(pcie_generation) = link.generation;
  value(max_pcie_generation) = link.max_generation;
  value(pcie_lanes) = link.width;
  value(max_pcie_lanes) = link.max_width;
  if (traffic) {
    value(pcie_sent_bytes_per_s) = gpu.pcie_sent_rate();
    value(pcie_received_bytes_per_s) = gpu.pcie_received_rate();
  }
  const auto former = std::exchange(sample.processes, {}).value_or(std::vector<Process>());
  const auto running = gpu.processes();
  if (!running) return;
  sample.processes = map_to(*running, [&](const GpuProcess& process) {
    const Process* known =
        first_where(former, [&](const Process& p) { return p.pid == process.pid; });
    return Process{process.pid, known != nullptr ? known->name : process_name(process.pid),
                   process.memory ? std::optional(whole_mib(*process.memory)) : std::nullopt,
                   process.graphics};
  });
}

void read_health(const NvmlGpu& gpu, Sample& sample) {
  using enum Reading;
  auto& value = sample.value;
  value(power_limit_watts) = gpu.power_limit_watts();
  if (!value(max_sm_clock_mhz)) value(max_sm_clock_mhz) = gpu.max_sm_clock_mhz();
  value(pcie_replays) = gpu.pcie_replays();
  value(corrected_ecc_errors) = gpu.corrected_ecc_errors();
  value(uncorrected_ecc_errors) = gpu.uncorrected_ecc_errors();
  if (const auto rows = gpu.remapped_rows()) {
    value(corrected_remapped_rows) = rows->corrected;
    value(uncorrected_remapped_rows) = rows->uncorrected;
    value(remap_pending) = rows->pending ? 1 : 0;
    value(remap_failed) = rows->failed ? 1 : 0;
  }
}

// The place of the only GPU that has this index, or whose UUID starts so.
std::optional<size_t> find_device(const Samples& all, std::string_view wanted) {
  const std::string word = lower_case(trim(wanted));
  std::optional<size_t> found;
  for (size_t i = 0; i < all.size(); ++i) {
    const Identity& gpu = all[i].gpu;
    if (gpu.index != word && !(word.starts_with("gpu-") && lower_case(gpu.uuid).starts_with(word)))
      continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

// Nothing if that cannot be told: CUDA counts unlike GPUs in an order of its own.
std::vector<std::string> visible_devices(const Samples& all) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const char* order = std::getenv("CUDA_DEVICE_ORDER");
  const bool same_order =
      (order != nullptr && std::string_view(order) == "PCI_BUS_ID") ||
      all_of(all, [&](const Sample& sample) { return sample.gpu.name == all[0].gpu.name; });
  std::vector<std::string> devices;
  for (const std::string_view word : split(visible != nullptr ? visible : "", ", ")) {
    if (!find_device(all, word) || (is_digit(word[0]) && !same_order)) return {};
    devices.emplace_back(word);
  }
  return devices;
}

std::vector<size_t> choose_devices(const Samples& all, const SamplerOptions& options) {
  const auto wanted =
      options.devices.empty() && options.as_cuda_would ? visible_devices(all) : options.devices;
  std::vector<size_t> chosen;
  for (const std::string& device : wanted) {
    const auto found = find_device(all, device);
    if (!found)
      throw Error("'{}' is not the index or UUID of one GPU here; there {} {}", device,
                  all.size() == 1 ? "is" : "are", listed(map_to(all, [](const Sample& sample) {
                    return fmt::format("{} ({})", sample.gpu.index, sample.gpu.name);
                  })));
    add_once(chosen, *found);
  }
  for (size_t i = 0; wanted.empty() && i < all.size(); ++i) chosen.push_back(i);
  return chosen;
}

Nvml open_driver() {
  try {
    return {};
  } catch (const Error& error) {
    throw Error("there is no GPU to watch: {}; `cuvet doctor` says why", error.what());
  }
}

}  // namespace

Sampler::Sampler(const SamplerOptions& options)
    : options_(options),
      epoch_(std::chrono::system_clock::now().time_since_epoch() -
             std::chrono::steady_clock::now().time_since_epoch()) {
  const Nvml nvml = open_driver();
  driver_version_ = nvml.driver_version();
  std::vector<std::optional<NvmlGpu>> gpus;
  Samples all;
  for (unsigned index = 0; index < nvml.count(); ++index) {
    try {
      const NvmlGpu gpu = nvml.gpu(index);
      gpus.emplace_back(gpu);
      all.push_back({.gpu = identify(gpu)});
    } catch (const NvmlError& error) {
      constexpr int not_ours = 4;
      if (error.status() == not_ours) continue;
      gpus.emplace_back();
      all.push_back({.gpu = {std::to_string(index)}, .failure = nvml_error_text(error.status())});
    }
  }
  if (all.empty())
    throw Error("there is no GPU to watch: the driver offers none; `cuvet doctor` says why");

  std::vector<NvmlGpu> open;
  for (const size_t i : choose_devices(all, options)) {
    samples_.push_back(all[i]);
    if (const auto& gpu = gpus_.emplace_back(gpus[i])) open.push_back(*gpu);
  }
  // With the slow readings out of the way, the first sample is quick.
  xids_ = std::make_unique<XidListener>(std::vector<NvmlGpu>());
  take(Refresh::everything);
  energy_read_ = 0;
  xids_ = std::make_unique<XidListener>(open);
}

double Sampler::now() const {
  const std::chrono::duration<double> running = std::chrono::steady_clock::now().time_since_epoch();
  return (epoch_ + running).count();
}

const Samples& Sampler::take(Refresh refresh) {
  const auto is_due = [&](double& last, double period) {
    if (refresh == Refresh::when_due && now() - last < period) return false;
    last = now();
    return true;
  };
  const auto for_each_gpu = [&](const auto& read) {
    for (size_t i = 0; i < gpus_.size(); ++i)
      if (const auto& gpu = gpus_[i]) read(*gpu, samples_[i]);
  };

  // What changes fast is read first on all GPUs, so that it is of one moment.
  const bool energy = options_.energy_always || is_due(energy_read_, energy_period);
  for (Sample& sample : samples_) sample.time = now();
  for_each_gpu([&](const NvmlGpu& gpu, Sample& sample) {
    sample.time = now();
    sample.value(Reading::energy_joules) = energy ? gpu.energy_joules() : std::nullopt;
    read_load(gpu, sample);
  });
  const bool surroundings = is_due(surroundings_read_, surroundings_period);
  const bool health = is_due(health_read_, health_period);
  const std::vector<XidEvent> events = xids_->take();
  for_each_gpu([&](const NvmlGpu& gpu, Sample& sample) {
    const auto failure = sample.value(Reading::celsius) ? std::nullopt : gpu.failure();
    const bool was_failing = !std::exchange(sample.failure, "").empty();
    if (failure) {
      sample = {.gpu = sample.gpu, .time = sample.time, .failure = nvml_error_text(*failure)};
    } else {
      if (surroundings || was_failing) read_surroundings(gpu, sample, options_.pcie_traffic);
      if (health || was_failing || !events.empty()) read_health(gpu, sample);
    }
    if (!xids_->hears(gpu.index())) return;
    sample.xids = map_to(filtered(events, [&](const XidEvent& e) { return e.gpu == gpu.index(); }),
                         &XidEvent::xid);
  });
  return samples_;
}

}  // namespace cuvet::watch
