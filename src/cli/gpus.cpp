#include "commands/gpus/gpus.h"

#include "cli/command.h"
#include "cli/price.h"

namespace cuvet {
namespace {

struct GpusFlags {
  std::vector<std::string> names;
  std::vector<std::string> more_names;
  std::vector<std::string> prices;
};

Report run_gpus(const GpusFlags& flags, const Session& session) {
  const Catalog& catalog = session.catalog();
  std::vector<std::string> names = flags.names.empty() ? flags.more_names : flags.names;
  std::map<std::string, double> prices;
  for (const std::string& text : flags.prices) {
    const Price price = Price::parse(text);
    names.push_back(price.name);
    for (const Gpu& gpu : find_gpus(catalog, {price.name})) prices[gpu.name] = price.dollars;
  }
  return gpus_report(find_gpus(catalog, names), prices, catalog);
}

}  // namespace

Command add_gpus(CLI::App& app) {
  const auto flags = std::make_shared<GpusFlags>();
  CLI::App* command =
      app.add_subcommand("gpus", "What are these GPUs, and how do I build for them?");
  command->add_option("names", flags->names, "GPUs to compare; with none, all are listed")
      ->type_name("GPU")
      ->delimiter(',');
  add_list(*command, "--gpu", flags->more_names, "The same, as other commands take it");
  add_list(*command, "--price", flags->prices, "Prices to buy or by the hour: h100=25000,l4=2500");
  return {command, [flags](const Session& session) { return run_gpus(*flags, session); }};
}

}  // namespace cuvet
