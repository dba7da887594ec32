// Rules about the state of a GPU, which `doctor`, `watch`, `summarize` and `bench` share.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule adapter_init_failed{"adapter-init-failed", Severity::error,
    "The driver could not start the GPU, and does not say why.",
    "`RmInitAdapter failed` follows most other causes, and is reported only when none of them "
    "shows. Its first two numbers are the stage and the status.",
    "Switch the machine off and on; then read the whole log, and try the card elsewhere.",
    "The driver could not start GPU 0000:02:00.0 while reading the video BIOS (generic error)."};

inline constexpr Rule gpu_off_bus{"gpu-off-bus", Severity::error,
    "The GPU has fallen off the bus (Xid 79).",
    "It no longer answers on PCIe. Launch failures, firmware time-outs and NVLink errors on its "
    "peers follow from that.",
    "Switch the machine off and on. Check the power supply, cables, riser and cooling.",
    "Xid 79: the GPU stopped answering on PCIe"};

inline constexpr Rule ecc_uncorrectable{"ecc-uncorrectable", Severity::error,
    "The GPU had a memory error that ECC could not correct (Xid 48, 94, 95).",
    "The bad row is retired at the next reset. It is a warning if the GPU still runs a kernel.",
    "Stop its work and reset it. Replace it if errors keep coming.",
    "There was a memory error in GPU 0000:3b:00.0 that ECC could not correct."};

inline constexpr Rule row_remap_failed{"row-remap-failed", Severity::error,
    "The GPU cannot retire its bad memory (Xid 64).",
    "It has no spare row left, or could not record the change. A reset does not repair that.",
    "Take the GPU out of service, and have it replaced.",
    "Bad memory in GPU 0000:3b:00.0 could not be mapped out."};

inline constexpr Rule gsp_failure{"gsp-failure", Severity::error,
    "The GPU's firmware crashed or hung (Xid 119, 120).",
    "Much of the driver runs on a processor in the GPU, the GSP. When that stops, so do "
    "`nvidia-smi` and every program.",
    "Reset the GPU or reboot. If it recurs, change the driver's release.",
    "The firmware (GSP) of the GPU crashed or stopped answering."};

inline constexpr Rule nvlink_error{"nvlink-error", Severity::error,
    "An NVLink failed (Xid 74, 144 to 150).",
    "Programs see NCCL errors or error 220. It is not reported if a GPU fell off the bus, or for "
    "errors marked Nonfatal.",
    "Reset the linked GPUs together. Have the link inspected if it recurs.",
    "An NVLink of GPU 0018:01:00.0 failed."};

inline constexpr Rule app_gpu_fault{"app-gpu-fault", Severity::warning,
    "A program faulted on the GPU (Xid 13, 31, 43).",
    "With no hardware Xid before it, this is nearly always a bad access in the program. It is a "
    "note when a whole machine is examined.",
    "Run the program under `compute-sanitizer`.",
    "A program faulted on GPU 0000:01:00.0, most likely through a bug of its own."};

inline constexpr Rule other_xid{"other-xid", Severity::warning,
    "The driver logged an Xid that points to no one cause.",
    "The finding says what the number means. It is a note for Xids that are only notices, and if "
    "the GPU has run a kernel since.",
    "See `cuvet explain xid-NUMBER`.",
    "The driver logged an error on GPU 0000:01:00.0. Xid 109: a context switch timed out."};

inline constexpr Rule pcie_link_degraded{"pcie-link-degraded", Severity::warning,
    "The PCIe link is slower than it can be, under load.",
    "An idle link slows down by design, so the GPU must be at least half busy. Half the lanes is a "
    "note, since many slots are wired that way.",
    "Reseat the card, remove the riser, and update the board's firmware.",
    "Under load, the PCIe link of GPU 0000:01:00.0 is slower than it can be."};

inline constexpr Rule thermal_throttle{"thermal-throttle", Severity::warning,
    "Heat is holding down the GPU's clocks.",
    "The driver reports a thermal slowdown. `SW Power Cap` under load is normal, and no finding.",
    "Restore the cooling. Until then, lower the power limit.",
    "Heat held down the clocks of GPU 0 in 40 of 60 samples, at up to 91 C."};

inline constexpr Rule power_brake{"power-brake", Severity::warning,
    "The machine is holding down the GPU's clocks with its power brake.",
    "The server asserts a signal that cuts the clocks by half or more, however cool the GPU is.",
    "Check the power supplies, the BMC's power policy, and the server's support for the GPU.",
    "The machine's power brake held down the clocks of GPU 0 in 40 of 60 samples."};

inline constexpr Rule hardware_slowdown{"hardware-slowdown", Severity::warning,
    "The GPU's hardware cut its clocks, and did not say whether for heat or power.",
    "This halves the clocks or worse. It can show for a moment as the clocks change, so a single "
    "sample is not reported.",
    "Check the cooling, the power supply and its cables.",
    "The hardware of GPU 0 cut its clocks in 40 of 60 samples."};

inline constexpr Rule gpu_not_answering{"gpu-not-answering", Severity::error,
    "The driver stopped answering for a GPU.",
    "NVML gave an error for every reading, or did not return. The figures cover only the time in "
    "which it answered.",
    "Run `cuvet doctor`, which reads the cause from the kernel's log.",
    "A call into the driver did not return, so the figures stop early."};

inline constexpr Rule gpu_shared{"gpu-shared", Severity::note,
    "Other programs were using a GPU while a command was measured.",
    "Energy, power, memory and utilisation are those of the whole GPU. The driver does not divide "
    "them between programs.",
    "Measure on an idle GPU, and name it with `--device`.",
    "Other programs were on GPU 0 at the start, and count in the figures."};

inline constexpr const Rule* health_rules[] = {
    &adapter_init_failed, &gpu_off_bus, &ecc_uncorrectable, &row_remap_failed, &gsp_failure,
    &nvlink_error, &app_gpu_fault, &other_xid, &pcie_link_degraded, &thermal_throttle, &power_brake,
    &hardware_slowdown, &gpu_not_answering, &gpu_shared};

}  // namespace cuvet::rule
