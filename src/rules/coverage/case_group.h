#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/finding.h"
#include "rules/coverage/subject.h"

namespace cuvet {

// Cases with one cause, which make one finding.
struct CaseGroup {
  Severity severity;
  std::vector<const Case*> cases;

  std::vector<const Subject*> subjects() const;
  std::vector<Gpu> gpus() const;
  std::string gpu_names() const;     // "V100 SXM2 (sm_70) and sm_107"
  std::string driver_names() const;  // "driver 535", "drivers 535 and 570"

  // The components by name, else "It" or "They". `verb` and `plural_verb` follow to suit.
  std::string who(std::string_view verb, std::string_view plural_verb) const;

  // Whether the files are installed rather than built.
  bool prebuilt() const { return cases[0]->subject->prebuilt(); }

  // "multi-GPU fails: ", where the files are known components. Else "".
  std::string headline() const;

  // A finding with its severity, paths and targets filled in.
  Finding start(const Rule& rule) const;

  // A line for each of the first few files, from its first case.
  std::vector<std::string> per_file(const std::function<std::string(const Case&)>& line) const;
};

// The severity that goes with a case's verdict.
Severity severity_of(const Case& one);

// Sorts the cases that have a `cause` into groups. Files share a group if the cause, the severity
// and the GPUs hit are all the same.
std::vector<CaseGroup> group_cases(
    const std::vector<Case>& cases,
    const std::function<std::optional<std::string>(const Case&)>& cause);

// One group of notes, or none, from all the cases that pass.
std::optional<CaseGroup> note_group(const std::vector<Case>& cases,
                                    const std::function<bool(const Case&)>& test);

}  // namespace cuvet
