// NVML, the driver's management library. Nothing here makes a CUDA context or changes a setting.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arch.h"
#include "base/error.h"
#include "device/shared_library.h"
#include "device/throttle.h"

namespace cuvet {

// `error 15, "GPU is lost"`
std::string nvml_error_text(int status);

class NvmlError : public Error {
 public:
  NvmlError(std::string_view call, int status)
      : Error("{} fails with {}", call, nvml_error_text(status)), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

struct PciIdentity {
  std::string address;  // "00000000:3B:00.0"
  unsigned device_id = 0;
};

struct PcieLink {
  std::optional<unsigned> generation, max_generation, width, max_width;
};

// The percentage of the driver's last period, up to a second, in which each was at work.
struct GpuUtilisation {
  unsigned gpu = 0;
  unsigned memory = 0;
};

// In bytes. `used` leaves out what the driver reserves, from driver 510 on.
struct GpuMemory {
  uint64_t used = 0;
  uint64_t free = 0;
  uint64_t total = 0;
};

struct RemappedRows {
  unsigned corrected = 0;
  unsigned uncorrected = 0;
  bool pending = false;
  bool failed = false;
};

struct GpuProcess {
  unsigned pid = 0;  // In a container, it may be the host's number for it.
  std::optional<uint64_t> memory;
  bool graphics = false;
};

// One GPU. Copies are cheap, keep NVML open, and may be used from any thread. Each getter asks the
// driver anew, and gives nothing if this GPU or driver has no answer.
class NvmlGpu {
 public:
  unsigned index() const { return index_; }  // As nvidia-smi counts, which CUDA may not.

  std::optional<std::string> name() const { return text("nvmlDeviceGetName"); }
  std::optional<std::string> uuid() const { return text("nvmlDeviceGetUUID"); }
  std::optional<std::string> serial() const { return text("nvmlDeviceGetSerial"); }
  std::optional<std::string> vbios() const { return text("nvmlDeviceGetVbiosVersion"); }
  std::optional<Arch> arch() const;
  std::optional<PciIdentity> pci() const;
  std::optional<unsigned> minor_number() const;
  std::optional<bool> mig_enabled() const;
  std::optional<unsigned> fabric_state() const;

  std::optional<unsigned> sm_clock_mhz() const;
  std::optional<unsigned> max_sm_clock_mhz() const;
  std::optional<unsigned> memory_clock_mhz() const;
  std::optional<uint64_t> throttle_reasons() const;  // The bits are in device/throttle.h.

  std::optional<double> power_watts() const;          // At this instant, where the driver has that.
  std::optional<double> average_power_watts() const;  // Over a second, on most GPUs since Ampere.
  std::optional<double> power_limit_watts() const;    // The one that is enforced.
  std::optional<double> default_power_limit_watts() const;
  std::optional<double> energy_joules() const;  // Since the driver loaded. Volta and later.

  std::optional<unsigned> temperature() const;  // In degrees Celsius.
  std::optional<unsigned> memory_temperature() const;
  std::optional<unsigned> fan_percent() const;

  std::optional<GpuUtilisation> utilisation() const;
  std::optional<GpuMemory> memory() const;
  std::optional<std::vector<GpuProcess>> processes() const;

  PcieLink pcie_link() const;
  std::optional<unsigned> pcie_replays() const;
  // Bytes a second. The driver counts for 20 ms before it answers.
  std::optional<double> pcie_sent_rate() const { return pcie_rate(0); }
  std::optional<double> pcie_received_rate() const { return pcie_rate(1); }

  // Since the driver loaded.
  std::optional<uint64_t> corrected_ecc_errors() const { return ecc_errors(0); }
  std::optional<uint64_t> uncorrected_ecc_errors() const { return ecc_errors(1); }
  std::optional<RemappedRows> remapped_rows() const;

  // The status that says why, if the GPU is off the bus, needs a reset or has lost its driver.
  std::optional<int> failure() const;

 private:
  friend class Nvml;
  friend class XidListener;

  NvmlGpu(std::shared_ptr<const SharedLibrary> library, void* handle, unsigned index)
      : library_(std::move(library)), handle_(handle), index_(index) {}

  template <class... Args>
  int ask(const char* function, Args... args) const;
  template <class T, class... Args>
  std::optional<T> get(const char* function, Args... args) const;

  std::optional<std::string> text(const char* function) const;
  std::optional<unsigned> field(unsigned id) const;
  std::optional<double> pcie_rate(int direction) const;
  std::optional<uint64_t> ecc_errors(int kind) const;
  bool list_processes(bool graphics, std::vector<GpuProcess>& out) const;

  std::shared_ptr<const SharedLibrary> library_;
  void* handle_;
  unsigned index_;
};

class Nvml {
 public:
  static constexpr const char* library_name = "libnvidia-ml.so.1";

  // With no working driver, these throw an Error of one line.
  Nvml();
  explicit Nvml(const SharedLibrary& library);

  const std::string& driver_version() const { return driver_version_; }
  unsigned count() const { return count_; }

  // Throws NvmlError if that GPU is lost, or is not this process's to use.
  NvmlGpu gpu(unsigned index) const;

  // Those that can be opened.
  std::vector<NvmlGpu> gpus() const;
  std::optional<NvmlGpu> find(std::string_view uuid) const;  // "GPU-..."

 private:
  std::shared_ptr<const SharedLibrary> library_;
  std::string driver_version_;
  unsigned count_ = 0;
};

struct XidEvent {
  unsigned gpu = 0;  // Its index.
  unsigned xid = 0;
};

// Collects the errors that the driver raises on these GPUs from now on. It needs no privilege.
class XidListener {
 public:
  explicit XidListener(const std::vector<NvmlGpu>& gpus);
  XidListener(const XidListener&) = delete;
  XidListener& operator=(const XidListener&) = delete;
  ~XidListener();

  bool hears(unsigned index) const;

  // Those since the last call. It does not wait.
  std::vector<XidEvent> take();

 private:
  std::vector<NvmlGpu> heard_;
  std::shared_ptr<const SharedLibrary> library_;
  void* set_ = nullptr;
};

}  // namespace cuvet
