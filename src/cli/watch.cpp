#include "commands/watch/watch.h"

#include <sys/ioctl.h>

#include "base/output.h"
#include "cli/command.h"
#include "cli/number_flags.h"
#include "cli/text_style.h"
#include "commands/watch/view.h"

namespace cuvet {
namespace {

struct WatchFlags {
  watch::Options options;
  std::string listen;
};

// On a terminal each view replaces the one before. Elsewhere it follows it.
bool show_view(const Session& session, const Report& view, bool first) {
  winsize size{};
  const char* kind = std::getenv("TERM");
  const bool screen = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && kind != nullptr &&
                      std::string_view(kind) != "dumb";
  const std::string text = print_text(view, text_style(session.colour, STDOUT_FILENO));
  // Blank lines push what the screen held into its history.
  const std::string room(first ? size.ws_row : 0, '\n');
  try {
    write_fully(STDOUT_FILENO,
                screen ? room + watch::as_full_screen(text, size.ws_row) : text + "\n");
    return true;
  } catch (const Error&) {
    return false;
  }
}

Report run_watch(const WatchFlags& flags, bool listens, const Session& session) {
  watch::Options options = flags.options;
  if (!options.csv.empty() && options.csv == options.json_lines)
    throw Error("--csv and --jsonl cannot both write to {}", options.csv);
  const bool logs_to_output = options.csv == "-" || options.json_lines == "-";
  if (listens) {
    watch::serve(options, watch::Endpoint::parse(flags.listen), [](const watch::Endpoint& at) {
      std::fputs(fmt::format("Serving http://{}/metrics\n", at.text()).c_str(), stderr);
    });
    return {.command = "watch"};
  }
  const Catalog& catalog = session.catalog();  // Now, so that a bad file does not cost a long run.
  if (!options.command.empty()) {
    if (logs_to_output) throw Error("standard output is the command's; name a file for the log");
    return watch::watch_report(options, watch::measure(options), catalog);
  }
  std::function<bool(const Report&)> show;
  if (session.format == "text" && !logs_to_output && options.count != 1)
    show = [&, first = true](const Report& view) mutable {
      return show_view(session, view, std::exchange(first, false));
    };
  return watch::watch_report(options, watch::observe(options, show), catalog);
}

}  // namespace

Command add_watch(CLI::App& app) {
  const auto flags = std::make_shared<WatchFlags>();
  watch::Options& options = flags->options;
  CLI::App* command = app.add_subcommand("watch", "Show, log or export what the GPUs are doing");
  CLI::Option* run =
      command->add_option("command", options.command, "After --: run this, and say what it cost")
          ->type_name("WORD")
          ->configurable(false);
  add_list(*command, "--device", options.devices, "Only these GPUs, by index or UUID");
  add_number(*command, "--interval", options.interval, "Between samples: 1, or 0.1 with a command",
             0.01, 86400)
      ->type_name("SECONDS");
  CLI::Option* count = command->add_option("--count", options.count, "Stop after this many samples")
                           ->type_name("N")
                           ->check(number_from(1, 1e15))
                           ->configurable(false)
                           ->excludes(run);
  add_number(*command, "--items", options.items,
             "How many tokens, images or frames the command makes", 1e-6, 1e30)
      ->type_name("N")
      ->configurable(false)
      ->needs(run);
  command->add_option("--csv", options.csv, "Log every sample as CSV; - is standard output")
      ->type_name("FILE")
      ->configurable(false);
  command->add_option("--jsonl", options.json_lines, "Log every sample as a line of JSON")
      ->type_name("FILE")
      ->configurable(false);
  const CLI::Option* listen =
      command->add_option("--listen", flags->listen, "Serve Prometheus metrics; 127.0.0.1:9400")
          ->type_name("[[ADDRESS:]PORT]")
          ->expected(0, 1)
          ->configurable(false)
          ->excludes(run, count);
  return {command, [flags, listen](const Session& session) {
            return run_watch(*flags, listen->count() > 0, session);
          }};
}

}  // namespace cuvet
