// The values of a table, as tools write them and as spreadsheets save them again.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet::summary {

// Splits a line of CSV into trimmed cells, or at runs of blanks if `separator` is a space. Quotes
// are taken off, into `unquoted`. False if the line ends inside them.
bool split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells,
                 std::string& unquoted);

// "msbetweenpresents" for "Ms Between Presents", and "powerdraw" for "power.draw [W]".
std::string plain_name(std::string_view name);

// "", "NA", "[Not Supported]" and the like.
bool means_absent(std::string_view cell);

// The decimal mark that a number proves its writer to use, or 0. "1,234" proves nothing.
char proven_decimal_mark(std::string_view cell);

// A finite number, perhaps with its thousands grouped and `unit` after it. `decimal_mark` settles
// what the number itself leaves open.
std::optional<double> read_number(std::string_view cell, char decimal_mark,
                                  std::string_view unit = {});

// Seconds since 1970 of a time with its year first, or since midnight of a time without a date.
// One without a zone counts as UTC.
std::optional<double> read_time(std::string_view cell);

}  // namespace cuvet::summary
