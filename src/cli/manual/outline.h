// The commands and flags as plain data, so that the man page and the completions cannot fall
// behind them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

struct FlagOutline {
  enum class Takes { nothing, text, path, folder };

  std::vector<std::string> names;  // "-o", "--output". None for a positional argument.
  std::string value;               // "FILE"
  Takes takes = Takes::nothing;
  std::vector<std::string> words;  // That it accepts, where they can be listed.
  std::string help;
  bool common = false;  // Every command has it.
};

struct CommandOutline {
  std::string name;
  std::string help;
  std::vector<FlagOutline> flags;
  std::vector<FlagOutline> arguments;
};

using Outline = std::vector<CommandOutline>;

std::string man_page(const Outline& outline);
std::string bash_completions(const Outline& outline);
std::string zsh_completions(const Outline& outline);
std::string fish_completions(const Outline& outline);

}  // namespace cuvet
