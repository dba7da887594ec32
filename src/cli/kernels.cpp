#include "commands/kernels/kernels.h"

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/input_flags.h"
#include "cli/number_flags.h"
#include "cli/target_flags.h"

namespace cuvet {
namespace {

// In the order of KernelOrder.
constexpr std::string_view kernel_orders[] = {"name",   "registers", "stack",     "spills",
                                              "shared", "code",      "occupancy", "excess"};

struct KernelsFlags {
  InputFlags input;
  TargetFlags target;
  std::vector<std::string> block;
  std::vector<std::string> grid;
  std::vector<std::string> parameters;
  std::string order;
  KernelsOptions options;
};

std::optional<Dim3> parse_shape(const std::vector<std::string>& words, std::string_view flag) {
  if (words.empty()) return std::nullopt;
  const std::string text = joined(words, ",");
  auto sizes = map_to(split(text, ",xX "), [](std::string_view word) {
    return parse_number<uint32_t>(word).value_or(0);
  });
  if (sizes.empty() || sizes.size() > 3 || has(sizes, 0U) || !is_digit(trim(text)[0]))
    throw Error("{} takes X[,Y[,Z]], each at least 1, not '{}'", flag, text);
  sizes.resize(3, 1);
  return Dim3{sizes[0], sizes[1], sizes[2]};
}

std::optional<uint64_t> parse_integer(std::string_view text) {
  if (consume(text, "0x")) return parse_number<uint64_t>(text, 16);
  if (!text.starts_with('-')) return parse_number<uint64_t>(text);
  return parse_number<int64_t>(text);
}

// INDEX[+OFFSET]=VALUE
void add_parameter(std::string_view text, warp::ProfileOptions& options) {
  const std::string_view place = text.substr(0, text.find('='));
  const size_t plus = place.find('+');
  const auto index = parse_number<uint32_t>(place.substr(0, plus));
  const auto offset = parse_number<uint32_t>(plus == text.npos ? "0" : place.substr(plus + 1));
  const auto value = parse_integer(text.substr(std::min(place.size() + 1, text.size())));
  if (!index || !offset || !value)
    throw Error("--param takes whole numbers, as INDEX=VALUE or INDEX+OFFSET=VALUE, not '{}'",
                text);
  options.parameters[{*index, *offset}] = *value;
}

// Calls `visit` with each limit, the name of its flag, its range and its help.
template <class Visit>
void for_each_limit(ResourceBudget& budget, const Visit& visit) {
  constexpr double any = INT32_MAX;
  visit(budget.registers, "max-registers", 0, any, "Registers for each thread");
  visit(budget.spills, "max-spills", 0, any, "Instructions that spill or refill");
  visit(budget.stack, "max-stack", 0, any, "Bytes of stack");
  visit(budget.shared, "max-shared", 0, any, "Bytes of static shared memory");
  visit(budget.occupancy, "min-occupancy", 0, 100, "Per cent of an SM's warps");
  visit(budget.shared_excess, "max-shared-excess", 1, any,
        "Wavefronts over the best layout's; implies --access");
  visit(budget.global_excess, "max-global-excess", 1, any,
        "Sectors over the ideal; implies --access");
}

// A [[kernels.budget]] table. What it leaves out stays as the flags have it.
KernelBudget read_kernel_budget(const TomlRow& row, const ResourceBudget& general) {
  KernelBudget own{row.list<std::string>("kernel"), general};
  if (own.patterns.empty()) row.fail("kernel", "is missing");
  std::vector<std::string> keys{"kernel"};
  for_each_limit(own.budget,
                 [&](auto& limit, const char* key, double least, double most, const char*) {
                   keys.emplace_back(key);
                   const auto value = row.get<double>(key);
                   if (value && !(*value >= least && *value <= most))
                     row.fail(key, "is out of range");
                   if (value) limit = *value;
                 });
  row.allow_only(keys);
  return own;
}

Report run_kernels(const KernelsFlags& flags, const Session& session) {
  constexpr size_t findings_for_programs = 1000;
  KernelsOptions options = flags.options;
  options.deep = flags.input.deep;
  if (flags.target.given()) options.targets = flags.target.targets(session.catalog());
  options.launch.block = options.profile.block = parse_shape(flags.block, "--block");
  options.launch.grid = options.profile.grid = parse_shape(flags.grid, "--grid");
  for (const std::string& text : flags.parameters) add_parameter(text, options.profile);
  if (const auto* name = std::find(std::begin(kernel_orders), std::end(kernel_orders), flags.order);
      name != std::end(kernel_orders))
    options.order = static_cast<KernelOrder>(name - kernel_orders);
  if (session.format == "json" || session.format == "sarif")
    options.findings_per_rule = findings_for_programs;

  if (session.settings)
    for (const TomlRow& row : session.settings->list<TomlRow>("budget"))
      options.kernel_budgets.push_back(read_kernel_budget(row, options.budget));
  const auto needs_access = [](const ResourceBudget& b) {
    return b.shared_excess || b.global_excess;
  };
  options.access =
      options.access || needs_access(options.budget) || options.order == KernelOrder::excess ||
      any_of(options.kernel_budgets, [&](const auto& own) { return needs_access(own.budget); });
  return kernels_report(kernels(flags.input.scan(), std::move(options), session.catalog()));
}

}  // namespace

Command add_kernels(CLI::App& app) {
  const auto flags = std::make_shared<KernelsFlags>();
  KernelsOptions& options = flags->options;
  CLI::App& command = *app.add_subcommand("kernels", "How well will its kernels run?");
  flags->input.add_to(command);
  flags->target.add_to(command);
  add_repeatable(command, "--kernel", options.patterns, "NAME|GLOB", "Only these kernels");
  add_repeatable(command, "--block", flags->block, "X[,Y[,Z]]", "Threads in a block");
  add_repeatable(command, "--grid", flags->grid, "X[,Y[,Z]]", "Blocks in the grid");
  command
      .add_option("--dynamic-shared", options.launch.dynamic_shared,
                  "Dynamic shared memory of a block")
      ->type_name("BYTES")
      ->check(CLI::Range(0, INT32_MAX).description(""));
  command.add_flag("--access", options.access,
                   "Run the PTX: bank conflicts, coalescing and branches");
  add_repeatable(command, "--param", flags->parameters, "INDEX=VALUE",
                 "A parameter's value; they count from 0");
  command
      .add_option("--steps", options.profile.steps_per_warp,
                  "Steps of a warp before loops are cut short")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000'000).description(""));
  command.add_option("--sort", flags->order, "Order of the kernels")
      ->type_name("")
      ->check(CLI::IsMember(
          map_to(kernel_orders, [](std::string_view name) { return std::string(name); })));
  command.add_option("--top", options.top, "Show a summary, and this many kernels")
      ->type_name("N")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  command.add_flag("--all", options.all, "Show every kernel and finding");
  for_each_limit(options.budget,
                 [&](auto& limit, const char* name, double least, double most, const char* help) {
                   command.add_option(std::string("--") + name, limit, help)
                       ->type_name("N")
                       ->check(number_from(least, most))
                       ->group("Budgets: passing one is an error");
                 });
  return {&command,
          [flags](const Session& session) { return run_kernels(*flags, session); },
          {"budget"}};
}

}  // namespace cuvet
