// Files and targets, as the rules see them.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "coverage/verdict.h"

namespace cuvet {

struct GpuPackage;

// How surely a file is loaded on a target, or a fault met. rules/packages/standing.h decides it.
enum class Strength : uint8_t { absent, optional, certain };

// What a verdict on such a file means for the whole.
Verdict weighed(Verdict verdict, Strength strength);

// A file under judgement.
struct Subject {
  Subject(const Binary& file, const Catalog& catalog);

  const Binary& binary;
  Modules modules;
  const Component* component;  // Null if it is none that we know.
  bool counts;                 // If not, it gives notes only and leaves the verdict alone.
  bool reached = true;         // Something loads it, or it is there for its own sake.
  size_t input = 0;            // Which of the inputs it belongs to.

  // The package that installed it, if the user would replace that rather than build it.
  const GpuPackage* installed = nullptr;
  bool skimmed = false;  // Notes that take unpacking were not asked for.

  // Whether it comes from a vendor, so that the user cannot rebuild it.
  bool prebuilt() const { return component != nullptr && !component->framework; }
  Scrutiny scrutiny() const { return prebuilt() ? Scrutiny::vendor : Scrutiny::normal; }
};

// One file on one target.
struct Case {
  const Subject* subject;
  const Target* target;
  Coverage coverage;
  Strength strength = Strength::certain;

  Verdict weight() const { return weighed(coverage.verdict, strength); }
};

// The worst verdict among the cases that count.
Verdict overall_verdict(const std::vector<Case>& cases);

// The oldest driver on which the target's GPU does as well as on the newest. Nothing if it fails
// even there. `verdict_on` must not get worse as drivers get newer.
std::optional<Driver> oldest_good_driver(const Catalog& catalog, const Target& target,
                                         const std::function<Verdict(const Target&)>& verdict_on);

}  // namespace cuvet
