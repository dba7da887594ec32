// The structures and numbers here are those of NVML's stable interface, so that cuvet builds
// without nvml.h. An enum is passed as an int.
#include "device/nvml.h"

#include "base/lists.h"

namespace cuvet {
namespace {

namespace nvml_status {
constexpr int insufficient_size = 7;
constexpr int driver_not_loaded = 9;
constexpr int function_not_found = 13;
constexpr int gpu_is_lost = 15;
constexpr int reset_required = 16;
constexpr int gpu_not_found = 28;
constexpr int unknown = 999;
}  // namespace nvml_status

constexpr std::pair<int, std::string_view> nvml_errors[] = {
    {4, "Insufficient Permissions"},
    {8, "Insufficient External Power"},
    {9, "Driver Not Loaded"},
    {11, "Interrupt Request Issue"},
    {15, "GPU is lost"},
    {16, "GPU requires reset"},
    {17, "GPU access blocked by the operating system"},
    {18, "Driver/library version mismatch"},
    {999, "Unknown Error"}};

constexpr unsigned nvml_text_size = 96;
constexpr int sm_clock = 1;
constexpr int memory_clock = 2;

std::optional<double> from_milli(std::optional<uint64_t> value) {
  return value ? std::optional(static_cast<double>(*value) / 1000) : std::nullopt;
}

SharedLibrary open_nvml() {
  try {
    return SharedLibrary(Nvml::library_name);
  } catch (const Error& error) {
    throw Error("no NVIDIA driver was found ({})", error.what());
  }
}

template <class... Args>
void require_nvml(const SharedLibrary& library, const char* function, Args... args) {
  if (const int status = library.call(function, args...)) throw NvmlError(function, status);
}

}  // namespace

std::string nvml_error_text(int status) {
  const auto* known = first_where(nvml_errors, [&](const auto& e) { return e.first == status; });
  return known != nullptr ? fmt::format("error {}, \"{}\"", status, known->second)
                          : fmt::format("error {}", status);
}

template <class... Args>
int NvmlGpu::ask(const char* function, Args... args) const {
  return library_->has(function) ? library_->call(function, handle_, args...)
                                 : nvml_status::function_not_found;
}

// For a function whose last parameter takes the answer.
template <class T, class... Args>
std::optional<T> NvmlGpu::get(const char* function, Args... args) const {
  T value{};
  return ask(function, args..., &value) == 0 ? std::optional(value) : std::nullopt;
}

std::optional<std::string> NvmlGpu::text(const char* function) const {
  char value[nvml_text_size + 1] = {};
  if (ask(function, &value[0], nvml_text_size) != 0) return std::nullopt;
  return value;
}

std::optional<unsigned> NvmlGpu::field(unsigned id) const {
  struct {
    unsigned id, scope;
    int64_t time, latency;
    int type, status;
    uint64_t value;  // A union, of which the whole numbers share their low bytes.
  } field{.id = id};
  constexpr int floating = 0;
  if (ask("nvmlDeviceGetFieldValues", 1, &field) != 0 || field.status != 0 ||
      field.type == floating)
    return std::nullopt;
  return static_cast<unsigned>(field.value);
}

std::optional<Arch> NvmlGpu::arch() const {
  int major = 0;
  int minor = 0;
  if (ask("nvmlDeviceGetCudaComputeCapability", &major, &minor) != 0) return std::nullopt;
  return Arch{major * 10 + minor};
}

std::optional<PciIdentity> NvmlGpu::pci() const {
  struct {
    char legacy_address[16];
    unsigned domain, bus, device, id, subsystem;
    char address[32];
  } pci{};
  if (ask("nvmlDeviceGetPciInfo_v3", &pci) != 0) return std::nullopt;
  return PciIdentity{pci.address, pci.id >> 16};
}

std::optional<unsigned> NvmlGpu::minor_number() const {
  return get<unsigned>("nvmlDeviceGetMinorNumber");
}

std::optional<bool> NvmlGpu::mig_enabled() const {
  unsigned now = 0;
  unsigned pending = 0;
  if (ask("nvmlDeviceGetMigMode", &now, &pending) != 0) return std::nullopt;
  return now == 1;
}

std::optional<unsigned> NvmlGpu::fabric_state() const {
  struct Fabric {
    char cluster[16];
    unsigned status, clique;
    unsigned char state;
  };
  const auto fabric = get<Fabric>("nvmlDeviceGetGpuFabricInfo");
  return fabric ? std::optional<unsigned>(fabric->state) : std::nullopt;
}

std::optional<unsigned> NvmlGpu::sm_clock_mhz() const {
  return get<unsigned>("nvmlDeviceGetClockInfo", sm_clock);
}

std::optional<unsigned> NvmlGpu::max_sm_clock_mhz() const {
  return get<unsigned>("nvmlDeviceGetMaxClockInfo", sm_clock);
}

std::optional<unsigned> NvmlGpu::memory_clock_mhz() const {
  return get<unsigned>("nvmlDeviceGetClockInfo", memory_clock);
}

std::optional<uint64_t> NvmlGpu::throttle_reasons() const {
  const auto reasons = get<uint64_t>("nvmlDeviceGetCurrentClocksEventReasons");
  return reasons ? reasons : get<uint64_t>("nvmlDeviceGetCurrentClocksThrottleReasons");
}

std::optional<double> NvmlGpu::power_watts() const {
  constexpr unsigned instant_power = 186;
  const auto instant = from_milli(field(instant_power));
  return instant ? instant : average_power_watts();
}

std::optional<double> NvmlGpu::average_power_watts() const {
  return from_milli(get<unsigned>("nvmlDeviceGetPowerUsage"));
}

std::optional<double> NvmlGpu::power_limit_watts() const {
  return from_milli(get<unsigned>("nvmlDeviceGetEnforcedPowerLimit"));
}

std::optional<double> NvmlGpu::default_power_limit_watts() const {
  return from_milli(get<unsigned>("nvmlDeviceGetPowerManagementDefaultLimit"));
}

std::optional<double> NvmlGpu::energy_joules() const {
  return from_milli(get<uint64_t>("nvmlDeviceGetTotalEnergyConsumption"));
}

std::optional<unsigned> NvmlGpu::temperature() const {
  constexpr int die = 0;
  return get<unsigned>("nvmlDeviceGetTemperature", die);
}

std::optional<unsigned> NvmlGpu::memory_temperature() const {
  constexpr unsigned id = 82;
  const auto degrees = field(id);
  return degrees == 0U ? std::nullopt : degrees;  // A card without the sensor may answer 0.
}

std::optional<unsigned> NvmlGpu::fan_percent() const {
  return get<unsigned>("nvmlDeviceGetFanSpeed");
}

std::optional<GpuUtilisation> NvmlGpu::utilisation() const {
  return get<GpuUtilisation>("nvmlDeviceGetUtilizationRates");
}

std::optional<GpuMemory> NvmlGpu::memory() const {
  struct {
    unsigned version;
    uint64_t total, reserved, free, used;
  } second{};
  second.version = sizeof second | 2U << 24;
  if (ask("nvmlDeviceGetMemoryInfo_v2", &second) == 0)
    return GpuMemory{second.used, second.free, second.total};
  struct {
    uint64_t total, free, used;
  } first{};
  if (ask("nvmlDeviceGetMemoryInfo", &first) != 0) return std::nullopt;
  return GpuMemory{first.used, first.free, first.total};
}

bool NvmlGpu::list_processes(bool graphics, std::vector<GpuProcess>& out) const {
  struct Entry {
    unsigned pid;
    uint64_t memory;
    unsigned gpu_instance, compute_instance;
  };
  // One release of driver 535 made the entries of _v3 longer. Those of _v2 have never changed.
  const char* function = graphics ? "nvmlDeviceGetGraphicsRunningProcesses_v2"
                                  : "nvmlDeviceGetComputeRunningProcesses_v2";
  constexpr unsigned most = 1U << 16;
  for (unsigned room = 64; room <= most; room *= 4) {
    std::vector<Entry> entries(room);
    unsigned count = room;
    const int status = ask(function, &count, entries.data());
    if (status == nvml_status::insufficient_size) continue;
    if (status != 0) break;
    entries.resize(std::min(count, room));
    for (const Entry& entry : entries) {
      if (graphics && any_of(out, [&](const GpuProcess& p) { return p.pid == entry.pid; }))
        continue;
      const bool known = entry.memory != UINT64_MAX;
      out.push_back({entry.pid, known ? std::optional(entry.memory) : std::nullopt, graphics});
    }
    return true;
  }
  return false;
}

std::optional<std::vector<GpuProcess>> NvmlGpu::processes() const {
  std::vector<GpuProcess> found;
  if (!list_processes(false, found)) return std::nullopt;
  list_processes(true, found);
  return found;
}

PcieLink NvmlGpu::pcie_link() const {
  return {get<unsigned>("nvmlDeviceGetCurrPcieLinkGeneration"),
          get<unsigned>("nvmlDeviceGetMaxPcieLinkGeneration"),
          get<unsigned>("nvmlDeviceGetCurrPcieLinkWidth"),
          get<unsigned>("nvmlDeviceGetMaxPcieLinkWidth")};
}

std::optional<unsigned> NvmlGpu::pcie_replays() const {
  return get<unsigned>("nvmlDeviceGetPcieReplayCounter");
}

std::optional<double> NvmlGpu::pcie_rate(int direction) const {
  const auto kibibytes = get<unsigned>("nvmlDeviceGetPcieThroughput", direction);
  return kibibytes ? std::optional(*kibibytes * 1024.0) : std::nullopt;
}

std::optional<uint64_t> NvmlGpu::ecc_errors(int kind) const {
  constexpr int since_load = 0;
  return get<uint64_t>("nvmlDeviceGetTotalEccErrors", kind, since_load);
}

std::optional<RemappedRows> NvmlGpu::remapped_rows() const {
  unsigned words[4] = {};
  if (ask("nvmlDeviceGetRemappedRows", &words[0], &words[1], &words[2], &words[3]) != 0)
    return std::nullopt;
  return RemappedRows{words[0], words[1], words[2] != 0, words[3] != 0};
}

std::optional<int> NvmlGpu::failure() const {
  using namespace nvml_status;
  constexpr int fatal[] = {driver_not_loaded, gpu_is_lost, reset_required, gpu_not_found};
  unsigned answer = 0;
  const int status = ask("nvmlDeviceGetTemperature", 0, &answer);
  if (has(fatal, status)) return status;
  // A GPU that has left the bus often answers "unknown error", but then to everything.
  if (status == unknown && ask("nvmlDeviceGetClockInfo", sm_clock, &answer) == unknown)
    return status;
  return std::nullopt;
}

Nvml::Nvml() : Nvml(open_nvml()) {}

Nvml::Nvml(const SharedLibrary& library) {
  require_nvml(library, "nvmlInit_v2");
  library_.reset(new SharedLibrary(library), [](const SharedLibrary* open) {
    if (open->has("nvmlShutdown")) open->call("nvmlShutdown");
    delete open;
  });
  char version[nvml_text_size + 1] = {};
  require_nvml(library, "nvmlSystemGetDriverVersion", &version[0], nvml_text_size);
  require_nvml(library, "nvmlDeviceGetCount_v2", &count_);
  driver_version_ = version;
}

NvmlGpu Nvml::gpu(unsigned index) const {
  void* handle = nullptr;
  require_nvml(*library_, "nvmlDeviceGetHandleByIndex_v2", index, &handle);
  return {library_, handle, index};
}

std::vector<NvmlGpu> Nvml::gpus() const {
  std::vector<NvmlGpu> open;
  for (unsigned index = 0; index < count_; ++index) {
    try {
      open.push_back(gpu(index));
    } catch (const NvmlError&) {
      continue;
    }
  }
  return open;
}

std::optional<NvmlGpu> Nvml::find(std::string_view uuid) const {
  for (const NvmlGpu& gpu : gpus())
    if (gpu.uuid() == uuid) return gpu;
  return std::nullopt;
}

XidListener::XidListener(const std::vector<NvmlGpu>& gpus) {
  if (gpus.empty()) return;
  library_ = gpus[0].library_;
  if (!library_->has("nvmlEventSetWait_v2") || library_->call("nvmlEventSetCreate", &set_) != 0)
    return;
  constexpr uint64_t xid_events = 8;
  heard_ = filtered(gpus, [&](const NvmlGpu& gpu) {
    return gpu.ask("nvmlDeviceRegisterEvents", xid_events, set_) == 0;
  });
}

XidListener::~XidListener() {
  if (set_ != nullptr) library_->call("nvmlEventSetFree", set_);
}

bool XidListener::hears(unsigned index) const {
  return any_of(heard_, [&](const NvmlGpu& gpu) { return gpu.index() == index; });
}

std::vector<XidEvent> XidListener::take() {
  struct {
    void* device;
    uint64_t type, xid;
    unsigned gpu_instance, compute_instance;
  } event{};
  constexpr int most = 256;  // A storm of them must not keep the caller from its other work.
  std::vector<XidEvent> events;
  for (int taken = 0; taken < most && !heard_.empty(); ++taken) {
    if (library_->call("nvmlEventSetWait_v2", set_, &event, 0U) != 0) break;
    for (const NvmlGpu& gpu : heard_)
      if (gpu.handle_ == event.device)
        events.push_back({gpu.index(), static_cast<unsigned>(event.xid)});
  }
  return events;
}

}  // namespace cuvet
