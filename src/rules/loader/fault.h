#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "coverage/verdict.h"
#include "loader/startup.h"
#include "report/finding.h"

namespace cuvet {

// A finding about an install, and what it does to verdicts.
struct Fault {
  Finding finding;
  std::set<const Binary*> files;         // Those that it stops from working.
  const Component* component = nullptr;  // One that it stops, though none of its files is at fault.
  bool uncertain = false;

  Verdict verdict() const;

  // Names a file in the finding. The entry point that reaches it suffers too.
  Finding& blame(const Binary& file, const Startup& startup);
};

// Many entry points meet the same fault. It is described once, by the first.
class Faults {
 public:
  // `cause` tells this fault from others of its rule and severity.
  Fault& add(const Rule& rule, Severity severity, const std::string& cause,
             const std::function<void(Fault&)>& describe);

  const std::deque<Fault>& all() const { return faults_; }

 private:
  std::map<std::tuple<const Rule*, Severity, std::string>, size_t> index_;
  std::deque<Fault> faults_;
};

// A file's path, marked if it is not part of the input.
std::string located(const Binary& binary);

// Advice to stop a copy from winning, by the rule that made it win.
std::string unshadow_advice(const Candidate& winner);

}  // namespace cuvet
