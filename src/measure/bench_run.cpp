#include "measure/bench_run.h"

#include <cmath>

#include "base/file.h"
#include "base/lists.h"
#include "text/key_lists.h"

namespace cuvet {
namespace {
namespace bench_file {

constexpr std::string_view kind = "cuvet-bench";
constexpr int version = 1;
constexpr uint64_t largest = 64 * mib;
constexpr double least_number = 1e-15;

using key_lists::A;

template <class T>
concept Number = std::is_arithmetic_v<T> && !A<T, bool>;

struct Layout {
  static constexpr bool omits_defaults = false;

  // Equal samples can leave a noise that is only a rounding error.
  static Json write(A<double> auto number) {
    return std::abs(number) < least_number ? 0.0 : std::stod(fmt::format("{:.6g}", number));
  }

  // A GPU that failed to start may not have told its architecture.
  static void read(const Json& json, std::string_view key, Arch& arch) {
    const std::string& text = json.text();
    const auto parsed = Arch::parse(text);
    key_lists::expect(parsed || text == to_string(Arch{}), key, "an architecture");
    arch = parsed.value_or(Arch{});
  }

  // Within these bounds, the sums that judge a run stay finite.
  template <Number T>
  static void read(const Json& json, std::string_view key, T& value) {
    const double number = json.number().value_or(-1);
    key_lists::expect(
        number == 0 || (number >= least_number && number <= (sizeof(T) < 8 ? 1e6 : 1e15)), key,
        "a number in range");
    value = static_cast<T>(number);
  }

#define CUVET_KEY(member) key(#member, record.member)

  static void keys(A<BenchDevice> auto& record, const auto& key) {
    CUVET_KEY(name), CUVET_KEY(arch), CUVET_KEY(driver), CUVET_KEY(ordinal), CUVET_KEY(sms);
    CUVET_KEY(sm_mhz), CUVET_KEY(memory_mhz), CUVET_KEY(memory_bus_bits), CUVET_KEY(l2_bytes);
    CUVET_KEY(memory_bytes), CUVET_KEY(integrated), CUVET_KEY(partitioned), CUVET_KEY(from_ptx);
    CUVET_KEY(other_processes), CUVET_KEY(power_limit_watts), CUVET_KEY(default_power_limit_watts);
    CUVET_KEY(pcie_generation), CUVET_KEY(pcie_width);
  }

  static void keys(A<Conditions> auto& record, const auto& key) {
    CUVET_KEY(sm_mhz), CUVET_KEY(memory_mhz), CUVET_KEY(watts), CUVET_KEY(celsius);
    CUVET_KEY(throttle), CUVET_KEY(pcie_generation), CUVET_KEY(pcie_width);
  }

  static void keys(A<Measurement> auto& record, const auto& key) {
    CUVET_KEY(test), CUVET_KEY(peer), CUVET_KEY(value), CUVET_KEY(noise), CUVET_KEY(samples);
    CUVET_KEY(conditions), CUVET_KEY(wrong), CUVET_KEY(skipped);
  }

  static void keys(A<SweepPoint> auto& record, const auto& key) {
    CUVET_KEY(x), CUVET_KEY(value), CUVET_KEY(noise);
  }

  static void keys(A<Sweep> auto& record, const auto& key) {
    CUVET_KEY(test), CUVET_KEY(points), CUVET_KEY(wrong);
  }

  static void keys(A<BurnSample> auto& record, const auto& key) {
    CUVET_KEY(seconds), CUVET_KEY(rounds_per_second), CUVET_KEY(conditions), CUVET_KEY(wrong);
  }

  static void keys(A<BenchRun> auto& record, const auto& key) {
    CUVET_KEY(device), CUVET_KEY(date), CUVET_KEY(seconds), CUVET_KEY(measurements);
    CUVET_KEY(sweeps), CUVET_KEY(burn), CUVET_KEY(new_ecc_errors), CUVET_KEY(xids);
    CUVET_KEY(failure);
  }

#undef CUVET_KEY
};

}  // namespace bench_file
}  // namespace

Json bench_run_json(const BenchRun& run) { return key_lists::encode<bench_file::Layout>(run); }

std::string bench_file_text(const std::vector<BenchRun>& runs) {
  return json_text({{"kind", bench_file::kind},
                    {"version", bench_file::version},
                    {"runs", map_to(runs, bench_run_json)}});
}

std::vector<BenchRun> parse_bench_file(std::string_view raw) {
  const Json json = key_lists::parse_saved(raw, "bench", bench_file::kind, bench_file::version);
  std::vector<BenchRun> runs;
  key_lists::decode<bench_file::Layout>(json["runs"], "runs", runs);
  if (runs.empty()) throw Error("it holds no run");
  return runs;
}

std::vector<BenchRun> read_bench_file(const std::string& path) {
  try {
    const File file = File::open(path);
    if (file.size() > bench_file::largest) throw Error("it is larger than 64 MiB");
    Buffer buffer;
    return parse_bench_file(file.read_all(buffer).view());
  } catch (const Error& error) {
    throw Error("cannot read the results {}: {}", path, error.what());
  }
}

}  // namespace cuvet
