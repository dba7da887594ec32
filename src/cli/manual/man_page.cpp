#include <fmt/format.h>

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "cli/manual/outline.h"

namespace cuvet {
namespace {

constexpr std::string_view man_opening = R"(.TH CUVET 1 "" "cuvet )" CUVET_VERSION R"("
.SH NAME
cuvet \- vet CUDA software against GPUs and drivers
.SH SYNOPSIS
.B cuvet
.I COMMAND
.RI [ FLAG ]...\&
.RI [ ARGUMENT ]...
.SH DESCRIPTION
cuvet tells whether a CUDA library, wheel, environment or container image will run on a GPU and
driver, what is wrong if not, and how to fix it.
It needs no GPU, driver or toolkit, except to measure one.
)";

constexpr std::string_view man_closing = R"(.SH EXIT STATUS
0 if no error was found, 1 if one was, and 2 if the job could not be done.
A command that runs your program ends as that program did.
.SH FILES
.TP
.IR cuvet.toml ", " pyproject.toml
The nearest gives defaults for flags, under their long names.
In the second, they go in the table
.BR [tool.cuvet] .
.SH SEE ALSO
.B cuvet explain
describes every rule.
The manual is installed in
.IR share/doc/cuvet .
)";

// The leading \& keeps a line that starts with a dot from being a request.
std::string roff(std::string_view text) {
  return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
}

std::string man_entry(const FlagOutline& flag) {
  const std::string names = joined(flag.names, ", ");
  return fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n", roff(names),
                     names.empty() || flag.value.empty() ? "" : " ", roff(flag.value),
                     roff(flag.help));
}

}  // namespace

std::string man_page(const Outline& outline) {
  std::string page(man_opening);
  page += ".SH COMMANDS\n";
  for (const CommandOutline& command : outline) {
    page += fmt::format(".SS cuvet {}\n{}\n", command.name, roff(command.help));
    for (const FlagOutline& argument : command.arguments) page += man_entry(argument);
    for (const FlagOutline& flag : command.flags)
      if (!flag.common) page += man_entry(flag);
  }
  page += ".SH FLAGS OF EVERY COMMAND\n";
  for (const FlagOutline& flag : filtered(outline.front().flags, &FlagOutline::common))
    page += man_entry(flag);
  return page += man_closing;
}

}  // namespace cuvet
