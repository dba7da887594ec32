#include "measure/session.h"

#include <fmt/chrono.h>

#include <future>

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "measure/burn.h"
#include "measure/plan.h"
#include "measure/sampler.h"
#include "measure/workloads.h"

namespace cuvet {
namespace {

constexpr double sweep_points_per_test = 40;  // A point's time, as a part of a test's.

// No room for a context, or a GPU in exclusive mode that has one. Neither shows a fault.
bool means_taken(const Error& error) {
  const auto* call = dynamic_cast<const CudaCallError*>(&error);
  return call != nullptr && (call->status() == CudaCallError::out_of_memory ||
                             call->status() == CudaCallError::device_unavailable);
}

// One GPU's share of the work.
class Bench {
 public:
  Bench(const BenchOptions& options, const Catalog& catalog, int ordinal) : options_(options) {
    run_.device = {.name = fmt::format("GPU {}", ordinal), .ordinal = ordinal};
    try {
      rig_ = std::make_unique<Rig>(ordinal, catalog, options.as_for_cuda);
    } catch (const Unavailable& reason) {
      throw Error("cannot measure GPU {}: {}", ordinal, reason.what());
    } catch (const Error& error) {
      if (means_taken(error))
        throw Error("cannot measure GPU {}, which another program may hold: {}", ordinal,
                    error.what());
      run_.failure = error.what();
    }
  }

  void test_the_gpu() {
    if (options_.burn_seconds > 0) return attempt("burn", [&] { run_burn(); });
    for (const SweepTest& test : sweep_tests())
      if (chosen(test.id)) attempt(test.id, [&] { run_sweep(test); });
    for (const BenchTest& test : bench_tests())
      if (!test.needs_the_host()) run_test(test, test.make);
  }

  void test_the_links(Bench& peer) {
    if (options_.burn_seconds > 0) return;
    for (const BenchTest& test : bench_tests()) {
      if (!test.needs_the_host()) continue;
      if (test.make != nullptr)
        run_test(test, test.make);
      else if (&peer != this && peer.run_.failure.empty())
        run_test(
            test, [&](Rig& rig) { return workload::peer_copy(rig, *peer.rig_); },
            fmt::format("GPU {}", peer.run_.device.ordinal));
    }
  }

  BenchRun finish() {
    if (!rig_) return run_;
    run_.device = rig_->device();
    run_.device.from_ptx = rig_->modules.used_ptx();
    rig_->monitor.add_faults_to(run_);
    return run_;
  }

 private:
  bool chosen(std::string_view id) const {
    const auto matches = [&](const std::string& glob) { return glob_match(glob, std::string(id)); };
    return options_.only.empty() || any_of(options_.only, matches);
  }

  // A driver's error is usually the end of its context, so nothing is tried after one.
  void attempt(std::string_view id, const std::function<void()>& step) {
    if (!run_.failure.empty() || options_.stopped()) return;
    options_.progress(id, steps_++, bench_tests().size() + sweep_tests().size());
    try {
      rig_->driver.make_current();
      step();
    } catch (const Error& error) {
      run_.failure = fmt::format("in {}, {}", id, error.what());
    }
  }

  void run_burn() {
    burn(*rig_, options_.burn_seconds, run_.burn, [&](double elapsed) {
      options_.progress("burning, seconds", elapsed, options_.burn_seconds);
      return !options_.stopped();
    });
  }

  void run_sweep(const SweepTest& test) {
    Sweep sweep = test.run(*rig_, options_.seconds / sweep_points_per_test);
    sweep.test = test.id;
    run_.sweeps.push_back(std::move(sweep));
  }

  void run_test(const BenchTest& test, const std::function<Workload(Rig&)>& make,
                const std::string& peer = "") {
    if (!rig_ || !chosen(test.id) || !test.runs_on(rig_->device().arch)) return;
    attempt(test.id, [&] {
      Measurement result{std::string(test.id), peer};
      try {
        const Sampled sampled =
            sample(*rig_, make(*rig_), {options_.seconds, true, test.engine == Engine::pcie});
        result.value = test.unit.is_time() ? 1e6 / sampled.rate : sampled.rate / test.unit.scale;
        result.noise = sampled.noise;
        result.samples = sampled.samples;
        result.conditions = sampled.conditions;
        result.wrong = sampled.wrong;
      } catch (const Unavailable& reason) {
        result.skipped = reason.what();
      }
      run_.measurements.push_back(result);
    });
  }

  const BenchOptions& options_;
  std::unique_ptr<Rig> rig_;
  BenchRun run_;
  size_t steps_ = 0;
};

std::vector<int> ordinals_to_measure(const BenchOptions& options) {
  int count = 0;
  try {
    count = CudaDriver::count_gpus();
    if (count == 0) throw Error("the driver lists none");
  } catch (const Error& error) {
    throw Error("there is no working GPU here: {}; `cuvet doctor` says why", error.what());
  }
  std::vector<int> ordinals;
  for (const int ordinal : options.ordinals) add_once(ordinals, ordinal);  // Or it races itself.
  for (int ordinal = 0; options.ordinals.empty() && ordinal < count; ++ordinal)
    ordinals.push_back(ordinal);
  for (const int ordinal : ordinals)
    if (ordinal >= count)
      throw Error("there is no GPU {}: this machine has {}, counted from 0", ordinal,
                  counted(count, "GPU"));
  return ordinals;
}

}  // namespace

std::vector<BenchRun> measure_gpus(const BenchOptions& options, const Catalog& catalog) {
  const auto start = std::chrono::steady_clock::now();
  const std::string date = fmt::format("{:%F %R}", fmt::gmtime(std::time(nullptr)));

  auto started = map_to(ordinals_to_measure(options), [&](int ordinal) {
    return std::async(std::launch::async, [&, ordinal] {
      auto bench = std::make_unique<Bench>(options, catalog, ordinal);
      bench->test_the_gpu();
      return bench;
    });
  });
  std::vector<std::unique_ptr<Bench>> benches;
  benches.reserve(started.size());
  for (auto& future : started) benches.push_back(future.get());
  for (size_t i = 0; i < benches.size(); ++i)
    benches[i]->test_the_links(*benches[(i + 1) % benches.size()]);

  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return map_to(benches, [&](const std::unique_ptr<Bench>& bench) {
    BenchRun run = bench->finish();
    run.date = date;
    run.seconds = taken.count();
    return run;
  });
}

}  // namespace cuvet
