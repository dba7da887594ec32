#include "commands/frameworks/frameworks.h"

#include "base/error.h"
#include "cli/command.h"

namespace cuvet {
namespace {

struct FrameworksFlags {
  std::vector<std::string> names;
  std::string cuda;
};

Report run_frameworks(const FrameworksFlags& flags, const Session& session) {
  const auto cuda = Version::parse(flags.cuda);
  if (!cuda && !flags.cuda.empty())
    throw Error("--cuda takes a version such as 12, not '{}'", flags.cuda);
  return frameworks_report(flags.names, cuda ? std::optional(cuda->major) : std::nullopt,
                           session.catalog());
}

}  // namespace

Command add_frameworks(CLI::App& app) {
  const auto flags = std::make_shared<FrameworksFlags>();
  CLI::App* command =
      app.add_subcommand("frameworks", "Which release goes with which CUDA and cuDNN?");
  command
      ->add_option("names", flags->names,
                   "pytorch, onnxruntime, tensorrt, tensorflow or jax; by default all")
      ->type_name("NAME");
  command->add_option("--cuda", flags->cuda, "Only releases for this major version")
      ->type_name("VERSION");
  return {command, [flags](const Session& session) { return run_frameworks(*flags, session); }};
}

}  // namespace cuvet
