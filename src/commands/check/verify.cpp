#include "commands/check/verify.h"

#include "base/prose.h"
#include "binary/gpu/unpack.h"
#include "commands/check/rules.h"
#include "device/cuda_driver.h"
#include "device/local_gpus.h"

namespace cuvet {
namespace {

const CudaDriver& local_driver() {
  try {
    static const CudaDriver& driver = *new CudaDriver;  // The driver tears itself down at exit.
    return driver;
  } catch (const Error& error) {
    throw Error("--verify needs a GPU and a working driver: {}", error.what());
  }
}

void verify_file(const Binary& binary, CheckResult& result, const Catalog& catalog) {
  constexpr size_t most_lines = 8;
  const Target& target = result.options.targets[0];
  const auto outcome = [&](int code) { return code == 0 ? "it loads" : catalog.quote_error(code); };
  const File file = binary.open();
  Buffer buffer;
  Verification tally{&binary};
  Finding finding{
      .rule = &rule::prediction_differs, .paths = {binary.path}, .targets = {target.label()}};
  for (const Fatbin& fatbin : binary.contents.fatbins) {
    // Relocatable code is not meant to load as it stands.
    if (fatbin.role != Fatbin::Role::module || fatbin.section == "__nv_relfatbin") continue;
    const int predicted = static_cast<int>(select_image(fatbin.images, target).error);
    const int actual = local_driver().try_load(file.read(fatbin.offset, fatbin.size, buffer));
    ++(actual == 0 ? tally.loaded : tally.refused);
    if (actual != predicted && ++tally.differing <= most_lines)
      finding.evidence.push_back(fmt::format("at offset {:#x}: predicted {}; the driver says {}",
                                             fatbin.offset, outcome(predicted), outcome(actual)));
  }
  if (tally.loaded + tally.refused > 0) result.verifications.push_back(tally);
  if (tally.differing == 0) return;
  finding.message =
      fmt::format("The driver differs from the prediction on {} of {}.",
                  with_commas(tally.differing), counted(tally.loaded + tally.refused, "fatbin"));
  finding.fix = "trust the driver; `cuvet check --deep` looks for damage inside the images";
  result.findings.push_back(std::move(finding));
}

}  // namespace

Target target_to_verify(const Catalog& catalog, JitSettings jit) {
  const CudaDriver& driver = local_driver();
  // With a cuda-compat library, libcuda is newer than the driver that NVML names, and decides.
  const Version cuda = driver.cuda_version();
  const auto local = find_local_gpus();
  std::optional<Driver> named;
  if (local) named = find_driver(catalog, local->driver_version);
  if (!named || (named->cuda != cuda && !named->beyond_catalog))
    named = find_driver(catalog, fmt::format("cuda-{}", cuda));
  return {gpu_of(catalog, driver.gpu_name(), driver.gpu_arch()), *named, jit};
}

void verify_with_driver(CheckResult& result, const Catalog& catalog) {
  for (const Subject& subject : result.subjects)
    if (!subject.binary.contents.fatbins.empty()) verify_file(subject.binary, result, catalog);
}

}  // namespace cuvet
