#include "measure/workload.h"

#include <numeric>
#include <utility>

#include "base/prose.h"

namespace cuvet {

std::string wrong_words(uint64_t wrong, uint64_t all) {
  return wrong == 0 ? ""
                    : fmt::format("{} of {} words are wrong", with_commas(wrong), with_commas(all));
}

Ledger::Totals Ledger::take() {
  Totals totals{.launches = std::exchange(launches_, 0)};
  memory_.download(&totals.tally, sizeof totals.tally);
  memory_.clear();
  totals.digest =
      std::accumulate(std::begin(totals.tally.digests), std::end(totals.tally.digests), 0U);
  return totals;
}

Checked Ledger::expect(uint32_t digest_per_launch) {
  const Totals totals = take();
  Checked checked{.cycles = static_cast<double>(totals.tally.cycles),
                  .nanoseconds = static_cast<double>(totals.tally.nanoseconds)};
  const uint32_t wanted = digest_per_launch * totals.launches;
  if (totals.digest != wanted)
    checked.wrong =
        fmt::format("the checksum of {} is {:08x}, and should be {:08x}",
                    counted(totals.launches, "launch", "launches"), totals.digest, wanted);
  return checked;
}

}  // namespace cuvet
