// usage: will_it_run PATH GPU

#include <cuvet/cuvet.h>

#include <exception>
#include <iostream>

namespace api = cuvet::api;

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: will_it_run PATH GPU\n";
    return 2;
  }
  const std::string path = argv[1];
  const std::string gpu = argv[2];

  for (const api::FileContents& file : api::inspect({path}).files)
    for (const api::Fatbin& fatbin : file.fatbins)
      for (const api::Image& image : fatbin.images)
        std::cout << "holds " << image.kind << " for " << image.arch << "\n";

  const api::CheckResult result = api::check({path}, {.gpus = {gpu}});
  const api::TargetVerdict& target = result.targets.front();
  std::cout << target.gpu << ": " << to_string(target.verdict) << "\n";
  for (const api::Finding& finding : result.findings)
    std::cout << to_string(finding.severity) << ": " << finding.rule << "\n";

  const api::Occupancy fit = api::occupancy(gpu, {.threads = 256, .registers = 64});
  std::cout << "256 threads of 64 registers: " << fit.blocks_per_sm << " blocks, limited by "
            << fit.limiter << "\n";
  return target.verdict <= api::Verdict::jit ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
