// What is known about the software that runs on CUDA. These tables fill in what a file's headers
// cannot say, and suggest versions; the files decide every verdict.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/arch.h"
#include "platform/package_table.h"
#include "text/toml_row.h"

namespace cuvet {

// A piece of the stack. data/components.toml explains the fields.
struct Component {
  std::string name;
  std::vector<std::string> libraries;
  std::vector<std::string> packages;
  std::vector<std::string> brought_by;
  std::vector<std::string> symbols;
  std::string feature;
  bool framework = false;
  bool optional = false;
  bool add_on = false;
};

// Libraries that another opens with dlopen. data/loading.toml explains the fields.
struct OpenedLibraries {
  enum class Need { required, expected, useful, optional, backend };

  std::string by;
  std::vector<std::string> names;
  Need need = Need::optional;
  bool beside = false;
  bool global = false;
  bool same_install = false;
  bool partial = false;
  bool exclusive = false;
  bool always = false;
  std::string evidence;
  std::string through;
  std::vector<Version> built_with;
};

// What is in the process before a plugin is loaded.
struct PluginHost {
  std::vector<std::string> needing;
  std::vector<std::string> named;
  std::vector<std::string> global;
  std::vector<std::string> local;
  bool search_beside = false;
};

struct FrameworkRelease {
  std::string framework;
  std::string versions;
  std::vector<std::string> cuda_names;  // As the table writes them: "12.8", or "12" for any 12.
  std::vector<Version> cuda;
  std::vector<int> cudnn;  // Major versions; empty if it needs none.
  std::optional<Arch> oldest_gpu;
};

class Software {
 public:
  void add(const TomlRow& document);
  static std::vector<std::string> table_names();

  const std::vector<Component>& components() const { return components_; }
  const std::vector<OpenedLibraries>& opened() const { return opened_; }
  const std::vector<PluginHost>& plugin_hosts() const { return plugin_hosts_; }
  const std::vector<FrameworkRelease>& releases() const { return releases_; }
  const PackageTable& packages() const { return packages_; }

  const Component* component_of(std::string_view library) const;
  const Component* component_of_symbol(std::string_view symbol) const;

  // The CUDA release that first had a function of libcuda, if that was 11.0 or later.
  std::optional<Version> first_cuda_with(std::string_view driver_call) const;

  // Whether `text` matches a pattern of one of the lists under [patterns] in data/loading.toml.
  bool is(std::string_view list, std::string_view text) const;
  std::vector<std::string> patterns(std::string_view list) const;

 private:
  std::vector<Component> components_;
  std::vector<OpenedLibraries> opened_;
  std::vector<PluginHost> plugin_hosts_;
  std::vector<FrameworkRelease> releases_;
  PackageTable packages_;
  std::map<std::string, Version, std::less<>> driver_calls_;
  std::map<std::string, std::vector<std::string>, std::less<>> patterns_;
};

bool matches_any(const std::vector<std::string>& patterns, std::string_view text);

}  // namespace cuvet
