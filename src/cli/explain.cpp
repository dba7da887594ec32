#include "commands/explain/explain.h"

#include "cli/command.h"
#include "commands/registry/registry.h"

namespace cuvet {
namespace {

struct ExplainFlags {
  std::string topic;
  bool reference = false;
};

Report run_explain(const ExplainFlags& flags, const Session& session) {
  if (!flags.reference) return explain_report(flags.topic, session.catalog());
  session.write(rule_reference(all_rules()));
  return {.command = "explain"};
}

}  // namespace

Command add_explain(CLI::App& app) {
  const auto flags = std::make_shared<ExplainFlags>();
  CLI::App* command = app.add_subcommand("explain", "What does this rule or error number mean?");
  command
      ->add_option("topic", flags->topic,
                   "A rule, a CUDA error (222) or an Xid (xid-79); with none, all rules are listed")
      ->type_name("RULE");
  command->add_flag("--reference", flags->reference, "Print every rule as Markdown")
      ->configurable(false);
  return {command, [flags](const Session& session) { return run_explain(*flags, session); }};
}

}  // namespace cuvet
