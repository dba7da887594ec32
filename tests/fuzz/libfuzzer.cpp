// cuvet_fuzz                                        lists the targets
// cuvet_fuzz --TARGET --seed FOLDER                 writes one's seeds
// cuvet_fuzz --TARGET [LIBFUZZER_FLAG...] PATH...   fuzzes folders, or replays files
//
// libFuzzer passes over words that start with two dashes.

#include <cstdio>
#include <cstdlib>

#include "base/lists.h"
#include "base/output.h"
#include "base/parallel.h"
#include "fuzz/target.h"

namespace {

void (*run_chosen_target)(std::string_view);

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace cuvet;
  const std::vector<std::string_view> words(*argv + 1, *argv + *argc);
  const std::vector<fuzz::FuzzTarget> targets = fuzz::all_targets();
  const auto* chosen = first_where(
      targets, [&](const fuzz::FuzzTarget& t) { return has(words, fmt::format("--{}", t.name)); });
  if (chosen == nullptr) {
    for (const fuzz::FuzzTarget& target : targets) fmt::print("{}\n", target.name);
    std::exit(words.empty() ? 0 : 2);
  }
  if (words.size() == 3 && words[1] == "--seed") {
    make_folders(std::string(words[2]));
    for (int count = 0; const std::string& seed : chosen->seeds())
      write_file(fmt::format("{}/seed-{}", words[2], ++count), seed);
    std::exit(0);
  }
  run_chosen_target = chosen->run;
  set_job_limit(1);
  fuzz::two_targets();
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  run_chosen_target({reinterpret_cast<const char*>(data), size});
  return 0;
}
