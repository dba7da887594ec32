#include <fmt/format.h>

#include "base/encoding.h"
#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "cli/manual/outline.h"

namespace cuvet {
namespace {

using Takes = FlagOutline::Takes;

// Only the last item of a list with commas is completed.
constexpr std::string_view bash_frame = R"sh(_cuvet() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}}
  local words= flags= paths=
  [[ $word == = ]] && word=
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  if ((COMP_CWORD == 1)); then
    words='{}' flags='--help --version'
  else
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  if [[ $word == -* ]]; then
    COMPREPLY=($(compgen -W "$flags" -- "$word"))
  elif [[ -n $paths ]]; then
    compopt -o filenames 2>/dev/null || :
    mapfile -t COMPREPLY < <(compgen "$paths" -- "$word")
  else
    COMPREPLY=($(compgen -P "${{word%"${{word##*,}}"}}" -W "$words" -- "${{word##*,}}"))
  fi
}}
complete -F _cuvet cuvet
)sh";

constexpr std::string_view zsh_frame = R"sh(#compdef cuvet

if ((CURRENT == 2)); then
  local -a choices=({})
  _describe command choices
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh";

std::string bash_action(const FlagOutline& flag) {
  if (flag.takes == Takes::path) return "paths=-f";
  if (flag.takes == Takes::folder) return "paths=-d";
  return "words=" + shell_quote(joined(flag.words, " "));
}

std::string bash_case(const CommandOutline& command) {
  std::vector<std::string> names;
  std::string values;
  for (const FlagOutline& flag : command.flags) {
    append(names, flag.names);
    if (flag.takes != Takes::nothing)
      values += fmt::format("          {}) {} ;;\n", joined(flag.names, "|"), bash_action(flag));
  }
  if (!command.arguments.empty())
    values += fmt::format("          *) {} ;;\n", bash_action(command.arguments.front()));
  return fmt::format(
      "      {})\n        flags='{}'\n        case $before in\n{}        esac\n        ;;\n",
      command.name, joined(names, " "), values);
}

std::string zsh_action(const FlagOutline& flag) {
  if (flag.takes == Takes::path) return "_files";
  if (flag.takes == Takes::folder) return "_files -/";
  return flag.words.empty() ? " " : "_sequence compadd - " + joined(flag.words, " ");
}

std::string zsh_case(const CommandOutline& command) {
  std::vector<std::string> specs;
  for (const FlagOutline& flag : command.flags) {
    const std::string help = replace_all(flag.help, "]", "\\]");
    for (const std::string& name : flag.names)
      specs.push_back(flag.takes == Takes::nothing
                          ? fmt::format("{}[{}]", name, help)
                          : fmt::format("*{}=[{}]:value:{}", name, help, zsh_action(flag)));
  }
  if (!command.arguments.empty())
    specs.push_back("*:argument:" + zsh_action(command.arguments.front()));
  return fmt::format("  {})\n    _arguments -S \\\n      {}\n    ;;\n", command.name,
                     joined(map_to(specs, shell_quote), " \\\n      "));
}

std::string fish_quote(std::string_view text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_line(const CommandOutline& command, const FlagOutline& flag) {
  std::string line =
      fmt::format("complete -c cuvet -n '__fish_seen_subcommand_from {}'", command.name);
  for (std::string_view name : flag.names)
    line += consume(name, "--") ? fmt::format(" -l {}", name) : fmt::format(" -s {}", name[1]);
  if (!flag.names.empty() && flag.takes != Takes::nothing) line += " -r";
  if (flag.takes == Takes::path || flag.takes == Takes::folder) line += " -F";
  if (flag.takes == Takes::text) line += " -f -a " + fish_quote(joined(flag.words, " "));
  if (!flag.names.empty()) line += " -d " + fish_quote(flag.help);
  return line + "\n";
}

}  // namespace

std::string bash_completions(const Outline& outline) {
  return fmt::format(bash_frame, joined(map_to(outline, &CommandOutline::name), " "),
                     joined(map_to(outline, bash_case), ""));
}

std::string zsh_completions(const Outline& outline) {
  const auto choice = [](const CommandOutline& c) { return shell_quote(c.name + ":" + c.help); };
  return fmt::format(zsh_frame, joined(map_to(outline, choice), "\n    "),
                     joined(map_to(outline, zsh_case), ""));
}

std::string fish_completions(const Outline& outline) {
  std::string script;
  for (const CommandOutline& command : outline) {
    script += fmt::format("complete -c cuvet -n __fish_use_subcommand -f -a {} -d {}\n",
                          command.name, fish_quote(command.help));
    for (const FlagOutline& flag : command.flags) script += fish_line(command, flag);
    for (const FlagOutline& argument : command.arguments) script += fish_line(command, argument);
  }
  return script;
}

}  // namespace cuvet
