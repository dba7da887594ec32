#include "measure/monitor.h"

#include "base/lists.h"
#include "measure/statistics.h"

namespace cuvet {
namespace {

BenchDevice describe_from_cuda(const CudaDriver& driver) {
  using enum CudaDriver::Attribute;
  return {.name = driver.gpu_name(),
          .arch = driver.gpu_arch(),
          .driver = fmt::format("for CUDA {}", driver.cuda_version()),
          .ordinal = driver.device(),
          .sms = driver.attribute(sms),
          .sm_mhz = driver.attribute(clock_khz) / 1e3,
          .memory_mhz = driver.attribute(memory_clock_khz) / 1e3,
          .memory_bus_bits = driver.attribute(memory_bus_bits),
          .l2_bytes = static_cast<uint64_t>(driver.attribute(l2_bytes)),
          .memory_bytes = driver.memory().total,
          .integrated = driver.attribute(integrated) != 0};
}

void describe_from_nvml(const NvmlGpu& gpu, BenchDevice& device) {
  device.partitioned = gpu.mig_enabled().value_or(false);
  device.power_limit_watts = gpu.power_limit_watts();
  device.default_power_limit_watts = gpu.default_power_limit_watts();
  const PcieLink link = gpu.pcie_link();
  device.pcie_generation = link.max_generation;
  device.pcie_width = link.max_width;
  // One of them is this process, whose number the driver may know as another.
  if (const auto processes = gpu.processes())
    device.other_processes = std::max<int>(
        std::ssize(filtered(*processes, [](const GpuProcess& p) { return !p.graphics; })) - 1, 0);
}

template <class T>
void take_median(const std::vector<Conditions>& readings, std::optional<T> Conditions::*member,
                 Conditions& typical) {
  std::vector<double> values;
  for (const Conditions& reading : readings)
    if (reading.*member) values.push_back(*(reading.*member));
  if (values.size() % 2 == 0 && !values.empty())
    values.erase(values.begin());  // So it is one of them.
  if (!values.empty()) typical.*member = static_cast<T>(median_of(values));
}

}  // namespace

Monitor::Monitor(const CudaDriver& driver) : device_(describe_from_cuda(driver)) {
  try {
    const Nvml nvml;
    device_.driver = nvml.driver_version();
    gpu_ = nvml.find(driver.gpu_uuid());
  } catch (const Error&) {  // Jetsons, and containers without the utility capability.
  }
  if (!gpu_) return;
  describe_from_nvml(*gpu_, device_);
  first_ecc_errors_ = gpu_->uncorrected_ecc_errors();
  xids_.emplace(std::vector{*gpu_});
}

Conditions Monitor::read(bool with_link) const {
  if (!gpu_) return {};
  const PcieLink link = with_link ? gpu_->pcie_link() : PcieLink{};
  return {
      gpu_->sm_clock_mhz(),     gpu_->memory_clock_mhz(), gpu_->power_watts(), gpu_->temperature(),
      gpu_->throttle_reasons(), link.generation,          link.width};
}

void Monitor::add_faults_to(BenchRun& run) {
  if (!gpu_) return;
  if (const auto now = gpu_->uncorrected_ecc_errors(); now && first_ecc_errors_)
    run.new_ecc_errors = *now - std::min(*now, *first_ecc_errors_);
  for (const XidEvent& event : xids_->take()) add_once(run.xids, static_cast<int>(event.xid));
}

Conditions typical_conditions(const std::vector<Conditions>& readings) {
  Conditions typical;
  for (const auto member :
       {&Conditions::sm_mhz, &Conditions::memory_mhz, &Conditions::watts, &Conditions::celsius})
    take_median(readings, member, typical);
  for (const auto member : {&Conditions::pcie_generation, &Conditions::pcie_width})
    take_median(readings, member, typical);

  const auto known = filtered(readings, [](const Conditions& c) { return c.throttle.has_value(); });
  if (known.empty()) return typical;
  typical.throttle = 0;
  for (uint64_t bit = 1; bit != 0; bit <<= 1) {
    const auto set = std::count_if(known.begin(), known.end(),
                                   [&](const Conditions& c) { return (*c.throttle & bit) != 0; });
    if (3 * set >= std::ssize(known)) *typical.throttle |= bit;
  }
  return typical;
}

}  // namespace cuvet
