#include "stored/bench_run.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/lists.h"
#include "report/json.h"
#include "stored/stored_json.h"

namespace cuvet {
namespace bench_file {

constexpr std::string_view kind = "cuvet-bench";
constexpr int version = 1;
constexpr uint64_t largest = 64 * mib;

// Each record names its keys once, for writing and for reading.
#define CUVET_KEY(member) key(#member, record.member)

void keys_of(BenchDevice& record, const auto& key) {
  CUVET_KEY(name), CUVET_KEY(arch), CUVET_KEY(driver), CUVET_KEY(ordinal), CUVET_KEY(sms);
  CUVET_KEY(sm_mhz), CUVET_KEY(memory_mhz), CUVET_KEY(memory_bus_bits), CUVET_KEY(l2_bytes);
  CUVET_KEY(memory_bytes), CUVET_KEY(integrated), CUVET_KEY(partitioned), CUVET_KEY(from_ptx);
  CUVET_KEY(other_processes), CUVET_KEY(power_limit_watts), CUVET_KEY(default_power_limit_watts);
  CUVET_KEY(pcie_generation), CUVET_KEY(pcie_width);
}

void keys_of(Conditions& record, const auto& key) {
  CUVET_KEY(sm_mhz), CUVET_KEY(memory_mhz), CUVET_KEY(watts), CUVET_KEY(celsius);
  CUVET_KEY(throttle), CUVET_KEY(pcie_generation), CUVET_KEY(pcie_width);
}

void keys_of(Measurement& record, const auto& key) {
  CUVET_KEY(test), CUVET_KEY(peer), CUVET_KEY(value), CUVET_KEY(noise), CUVET_KEY(samples);
  CUVET_KEY(conditions), CUVET_KEY(wrong), CUVET_KEY(skipped);
}

void keys_of(SweepPoint& record, const auto& key) {
  CUVET_KEY(x), CUVET_KEY(value), CUVET_KEY(noise);
}

void keys_of(Sweep& record, const auto& key) {
  CUVET_KEY(test), CUVET_KEY(points), CUVET_KEY(wrong);
}

void keys_of(BurnSample& record, const auto& key) {
  CUVET_KEY(seconds), CUVET_KEY(rounds_per_second), CUVET_KEY(conditions), CUVET_KEY(wrong);
}

void keys_of(BenchRun& record, const auto& key) {
  CUVET_KEY(device), CUVET_KEY(date), CUVET_KEY(seconds), CUVET_KEY(measurements);
  CUVET_KEY(sweeps), CUVET_KEY(burn), CUVET_KEY(new_ecc_errors), CUVET_KEY(xids);
  CUVET_KEY(failure);
}

#undef CUVET_KEY

template <class T>
constexpr bool is_optional = requires(T value) {
  value.has_value();
};
template <class T>
constexpr bool is_text = std::is_same_v<T, std::string> || std::is_same_v<T, Arch>;
template <class T>
constexpr bool is_list = !is_text<T> && requires(T value) {
  value.emplace_back();
};

// Absent values and empty texts are left out.
template <class T>
Json write(T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::stod(fmt::format("{:.6g}", value));
  } else if constexpr (std::is_arithmetic_v<T> || is_text<T>) {
    return value;
  } else if constexpr (is_optional<T>) {
    return value ? write(*value) : Json();
  } else if constexpr (is_list<T>) {
    Json list = Json::array();
    for (auto& item : value) list.push_back(write(item));
    return list;
  } else {
    Json object = Json::object();
    keys_of(value, [&](const char* key, auto& member) {
      if (Json json = write(member); !json.is_null() && json != Json("")) object[key] = json;
    });
    return object;
  }
}

template <class T>
void read(const Json& json, const char* key, T& value) {
  const auto expect = [&](bool holds, const char* what) {
    if (!holds) throw Error("a value of '{}' is not {}", key, what);
  };
  if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), "true or false");
    value = json;
  } else if constexpr (std::is_arithmetic_v<T>) {
    const double number = json.is_number() ? json.get<double>() : -1;
    expect(number == 0 || (number >= 1e-15 && number <= (sizeof(T) < 8 ? 1e6 : 1e15)),
           "a number in its range");
    value = static_cast<T>(number);
  } else if constexpr (std::is_same_v<T, Arch>) {
    const auto arch = json.is_string() ? Arch::parse(json.get<std::string>()) : std::nullopt;
    expect(arch.has_value(), "an architecture");
    value = *arch;
  } else if constexpr (is_text<T>) {
    expect(json.is_string(), "text");
    value = json;
  } else if constexpr (is_optional<T>) {
    read(json, key, value.emplace());
  } else if constexpr (is_list<T>) {
    expect(json.is_array(), "a list");
    for (const Json& item : json) read(item, key, value.emplace_back());
  } else {
    expect(json.is_object(), "an object");
    keys_of(value, [&](const char* name, auto& member) {
      if (const auto found = json.find(name); found != json.end() && !found->is_null())
        read(*found, name, member);
    });
  }
}

}  // namespace bench_file

Json bench_run_json(const BenchRun& run) {
  BenchRun copy = run;
  return bench_file::write(copy);
}

std::string bench_file_text(const std::vector<BenchRun>& runs) {
  return json_text({{"kind", bench_file::kind},
                    {"version", bench_file::version},
                    {"runs", map_to(runs, bench_run_json)}});
}

std::vector<BenchRun> parse_bench_file(std::string_view raw) {
  Json json = parse_stored_json(raw);
  if (!json.is_object() || json["kind"] != bench_file::kind)
    throw Error("it was not saved by `cuvet bench --save`");
  if (json["version"] != bench_file::version)
    throw Error("it is of version {}, and this cuvet reads version {}", json["version"].dump(),
                bench_file::version);
  std::vector<BenchRun> runs;
  bench_file::read(json["runs"], "runs", runs);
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
