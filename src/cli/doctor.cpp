#include "commands/doctor/doctor.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lists.h"
#include "base/output.h"
#include "cli/command.h"
#include "cli/number_flags.h"
#include "cli/target_flags.h"
#include "commands/registry/registry.h"

namespace cuvet {
namespace {

struct DoctorFlags {
  std::vector<std::string> paths;
  std::string root;
  std::string install;
  std::string save;
  std::string distribution;
  TargetFlags environment;
  bool identify = false;
  bool no_probe = false;
  double timeout = 30;
};

// Schedulers and CI give a program a pipe that stays silent, so one is not waited for long.
bool text_is_piped_in() {
  struct stat status {};
  if (::fstat(STDIN_FILENO, &status) != 0) return false;
  if (!S_ISFIFO(status.st_mode)) return S_ISREG(status.st_mode) && status.st_size > 0;
  constexpr int wait_ms = 2000;
  pollfd input{STDIN_FILENO, POLLIN};
  if (::poll(&input, 1, wait_ms) == 0)
    std::fputs(
        "cuvet: standard input is silent, so this machine is examined; `cuvet doctor -` waits\n",
        stderr);
  return (input.revents & POLLIN) != 0;
}

DoctorOptions doctor_options(const DoctorFlags& flags, const Catalog& catalog) {
  DoctorOptions options{
      .texts = flags.paths,
      .variables = flags.environment.variables(),
      .distribution = flags.distribution,
      .probe = !flags.no_probe,
      .patience = std::chrono::milliseconds(static_cast<int>(flags.timeout * 1000))};
  if (!flags.install.empty()) options.install = find_driver(catalog, flags.install);
  const bool needs_machine = !flags.root.empty() || options.install || !flags.save.empty();
  if (flags.paths.empty() && !needs_machine && text_is_piped_in()) options.texts = {"-"};
  if (!flags.root.empty() || options.texts.empty())
    options.root = flags.root == "/" ? "" : flags.root;
  if (!options.root && needs_machine)
    throw Error("--install and --save need a machine, not only text: add --root / for this one");
  if (options.root == "")
    for (const char* name : {"LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "container",
                             "KUBERNETES_SERVICE_HOST", "ENROOT_PID"})
      if (const char* value = std::getenv(name)) options.variables.emplace(name, value);
  return options;
}

Report run_doctor(const DoctorFlags& flags, const Session& session) {
  const auto is_fleet = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored) || is_node_file(path);
  };
  if (any_of(flags.paths, is_fleet)) {
    if (!flags.root.empty() || !flags.install.empty() || !flags.save.empty())
      throw Error("saved nodes cannot be given with --root, --install or --save");
    if (std::error_code ignored; std::filesystem::is_directory(flags.paths[0] + "/proc", ignored))
      throw Error("{} looks like a copy of a machine: give it as --root", flags.paths[0]);
    return fleet_report(read_fleet(flags.paths), all_rules());
  }
  const auto result = doctor(doctor_options(flags, session.catalog()), session.catalog());
  if (!flags.save.empty()) write_file(flags.save, saved_node_text(*result, flags.identify));
  return doctor_report(result);
}

}  // namespace

Command add_doctor(CLI::App& app) {
  const auto flags = std::make_shared<DoctorFlags>();
  CLI::App* command = app.add_subcommand("doctor", "Why does this host's driver not work?");
  command
      ->add_option(
          "paths", flags->paths,
          "Logs of one machine (- for standard input), or saved nodes; with none, this machine")
      ->type_name("FILE");
  const auto add_once_only = [&](const char* name, std::string& value, const char* type,
                                 const char* help) {
    return command->add_option(name, value, help)->type_name(type)->configurable(false);
  };
  CLI::Option* root =
      add_once_only("--root", flags->root, "FOLDER", "Examine a copy of a machine's files");
  add_repeatable(*command, "--env", flags->environment.assignments, "NAME=VALUE",
                 "Set a variable in that machine's environment")
      ->configurable(false)
      ->needs(root);
  CLI::Option* save = add_once_only("--save", flags->save, "FILE",
                                    "Record the machine, for `check --target` and `doctor FOLDER`");
  command->add_flag("--identify", flags->identify, "Record the host name and serial numbers too")
      ->configurable(false)
      ->needs(save);
  add_once_only("--install", flags->install, "DRIVER", "Check whether this branch can be installed")
      ->excludes(save);
  command
      ->add_option("--distribution", flags->distribution, "Spell the fixes' commands for this one")
      ->type_name("")
      ->transform(CLI::IsMember({"debian", "ubuntu", "rhel", "fedora", "arch"}, CLI::ignore_case))
      ->configurable(false)
      ->excludes(save);
  command->add_flag("--no-probe", flags->no_probe, "Read files only: make no call to the driver");
  command
      ->add_option("--timeout", flags->timeout, "Seconds that a call to the driver may take (30)")
      ->type_name("SECONDS")
      ->check(number_from(0.01, 3600));
  return {command, [flags](const Session& session) { return run_doctor(*flags, session); }};
}

}  // namespace cuvet
