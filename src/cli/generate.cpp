#include "cli/generate.h"

#include "base/lists.h"
#include "base/text.h"
#include "cli/manual/outline.h"
#include "cli/session.h"
#include "commands/registry/registry.h"

namespace cuvet {
namespace {

std::vector<std::string> gpu_words(const Catalog& catalog) {
  std::vector<std::string> words;
  for (const GpuModel& model : catalog.models()) {
    // "H100 SXM" gives h100-sxm, which needs no quotes.
    const std::string word = replace_all(lower_case(model.name), " ", "-");
    if (all_of(word, [](char c) { return is_letter(c) || is_digit(c) || c == '-'; }))
      add_once(words, word);
  }
  for (const Architecture& architecture : catalog.architectures())
    add_once(words, to_string(architecture.arch));
  return words;
}

std::vector<std::string> driver_words(const Catalog& catalog) {
  std::vector<std::string> words;
  for (const Toolkit& toolkit : catalog.toolkits())
    add_once(words, std::to_string(toolkit.driver_branch));
  return words;
}

std::vector<std::string> rule_words() {
  std::vector<std::string> words;
  for (const RuleFamily& family : all_rules())
    for (const Rule* rule : family.rules) words.emplace_back(rule->id);
  return words;
}

FlagOutline outline_of(const CLI::Option& option, const Catalog& catalog) {
  FlagOutline flag{.help = option.get_description()};
  for (const std::string& name : option.get_snames()) flag.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flag.names.push_back("--" + name);
  if (option.get_items_expected_max() == 0) return flag;

  const std::string& type = flag.value = value_name(option);
  flag.takes = FlagOutline::Takes::text;
  if (contains(option.get_type_name(), "{")) {
    for (const std::string_view word : split(type, "|")) flag.words.emplace_back(word);
  } else if (option.check_lname("gpu") || type == "GPU") {
    flag.words = gpu_words(catalog);
  } else if (option.check_lname("driver")) {
    flag.words = driver_words(catalog);
  } else if (type.starts_with("RULE")) {
    flag.words = rule_words();
  } else if (type == "FOLDER") {
    flag.takes = FlagOutline::Takes::folder;
  } else if (type == "FILE" || type == "PATH" || type == "COMMAND") {
    flag.takes = FlagOutline::Takes::path;
  }
  return flag;
}

Outline outline_of(const CLI::App& app) {
  const Catalog catalog = Catalog::load();
  Outline outline;
  for (const CLI::App* command : app.get_subcommands({})) {
    CommandOutline& entry = outline.emplace_back();
    entry.name = command->get_name();
    entry.help = command->get_description();
    const std::string& common_group = command->get_option("--format")->get_group();
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_group().empty()) continue;  // Hidden.
      FlagOutline flag = outline_of(*option, catalog);
      flag.common = option->get_group() == common_group || option == command->get_help_ptr();
      (flag.names.empty() ? entry.arguments : entry.flags).push_back(std::move(flag));
    }
  }
  return outline;
}

}  // namespace

// CLI11 gives an option's type as "TYPE", or as "TYPE:CHECK" where CHECK may be "{one,other}".
std::string value_name(const CLI::Option& option) {
  if (option.get_items_expected_max() == 0) return "";
  const std::string type = option.get_type_name();
  if (const size_t open = type.find('{'); open != std::string::npos)
    return replace_all(type.substr(open + 1, type.find('}') - open - 1), ",", "|");
  return contains(type, "[:") ? type : type.substr(0, type.find(':'));
}

void add_generate_flag(CLI::App& app) {
  const auto print = [&app](const std::string& kind) {
    const auto generate = kind == "man"    ? man_page
                          : kind == "bash" ? bash_completions
                          : kind == "zsh"  ? zsh_completions
                                           : fish_completions;
    Session().write(generate(outline_of(app)));
    throw CLI::Success();
  };
  app.add_option_function<std::string>("--generate", print,
                                       "Print the man page, or a shell's completions")
      ->check(CLI::IsMember({"man", "bash", "zsh", "fish"}));
}

}  // namespace cuvet
