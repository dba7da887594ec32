// `cuvet doctor`: why does this host's driver not work?
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/diagnosis.h"
#include "host/install.h"
#include "host/machine/chain.h"
#include "host/node.h"
#include "report/report.h"

namespace cuvet {

struct DoctorOptions {
  std::vector<std::string> texts;   // "-" is standard input.
  std::optional<std::string> root;  // The machine whose files to read; "" is this one.
  Variables variables;
  std::string distribution;  // To spell commands for, where a text does not show it.
  bool probe = true;
  std::chrono::milliseconds patience{};
  std::optional<Driver> install;
};

struct HostGpu {
  std::string address;
  std::string name;
  std::optional<Arch> arch;
  std::string pci_id;
  std::string driver;  // The kernel's, where known.
};

struct DoctorResult {
  DoctorOptions options;
  host::History history;
  std::string host_name;
  std::vector<HostGpu> gpus;
  std::vector<host::ChainLink> chain;
  std::vector<std::string> unread;
  host::Diagnosis diagnosis;
  std::optional<host::InstallPlan> plan;

  std::string driver_version() const;
  std::string distribution() const;
};

std::shared_ptr<const DoctorResult> doctor(DoctorOptions options, const Catalog& catalog);
Report doctor_report(const std::shared_ptr<const DoctorResult>& result);

// The text of the file that --save writes.
std::string saved_node_text(const DoctorResult& result, bool with_identity);

// Groups saved nodes, and names those that are faulty or unlike the rest.
Report fleet_report(Fleet fleet, Rulebook rules);

}  // namespace cuvet
