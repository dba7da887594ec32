#include "commands/summarize/summarize.h"

#include "cli/command.h"
#include "cli/number_flags.h"

namespace cuvet {

Command add_summarize(CLI::App& app) {
  const auto options = std::make_shared<summary::Options>();
  CLI::App* command =
      app.add_subcommand("summarize", "Sum up and compare profiles, frame captures and GPU logs");
  command
      ->add_option("files", options->paths,
                   "From Nsight Compute, PresentMon, CapFrameX, MangoHud, nvidia-smi or watch")
      ->type_name("FILE")
      ->required();
  command->add_option("--process", options->process, "Only the frames of this process")
      ->type_name("NAME|GLOB|PID");
  command->add_option("--kernel", options->kernel, "Only these kernels")->type_name("NAME|GLOB");
  command->add_option("--top", options->top, "Kernels or processes to show of each file: 10")
      ->type_name("N")
      ->check(number_from(1, 1e6));
  add_number(*command, "--interval", options->interval,
             "Between the rows of a log that has no times", 0.001, 86400)
      ->type_name("SECONDS")
      ->configurable(false);
  return {command, [options](const Session& session) {
            return summary::summary_report(*options, summary::summarize(*options),
                                           session.catalog());
          }};
}

}  // namespace cuvet
