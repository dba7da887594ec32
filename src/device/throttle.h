// Why a GPU's clocks are below their best: NVML's "clock event reasons", which are bits of a mask.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet::throttle {

constexpr uint64_t idle = 0x1;
constexpr uint64_t application_clocks = 0x2;
constexpr uint64_t power_cap = 0x4;
constexpr uint64_t hardware_slowdown = 0x8;  // Set along with its cause, where that is known.
constexpr uint64_t sync_boost = 0x10;
constexpr uint64_t software_thermal = 0x20;
constexpr uint64_t hardware_thermal = 0x40;
constexpr uint64_t power_brake = 0x80;
constexpr uint64_t display_clocks = 0x100;
constexpr uint64_t board_limit = 0x200;
constexpr uint64_t reliability = 0x400;

// Groups by what to do about them. `hardware` and `thermal` share a bit.
constexpr uint64_t power = power_cap;
constexpr uint64_t thermal = software_thermal | hardware_thermal;
constexpr uint64_t hardware = hardware_slowdown | hardware_thermal | power_brake;
constexpr uint64_t harmless = idle | display_clocks;

// The GPU would have run faster, and nobody asked it not to.
constexpr uint64_t slowdown = power | thermal | hardware;

struct Reason {
  uint64_t bit;
  std::string_view id;  // As nvidia-smi ends its field names.
  std::string_view text;
};

constexpr std::array<Reason, 11> reasons{{
    {idle, "gpu_idle", "idle"},
    {application_clocks, "applications_clocks_setting", "application clocks"},
    {power_cap, "sw_power_cap", "power cap"},
    {hardware_slowdown, "hw_slowdown", "hardware slowdown"},
    {sync_boost, "sync_boost", "sync boost"},
    {software_thermal, "sw_thermal_slowdown", "software thermal"},
    {hardware_thermal, "hw_thermal_slowdown", "hardware thermal"},
    {power_brake, "hw_power_brake_slowdown", "power brake"},
    {display_clocks, "display_clock_setting", "display clocks"},
    {board_limit, "board_limit", "board limit"},
    {reliability, "reliability", "reliability"},
}};

// The text of each bit that is set. Bits that are newer than this table are given in hex.
std::vector<std::string> names(uint64_t mask);

}  // namespace cuvet::throttle
