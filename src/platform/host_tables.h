// The tables of data/ that only `doctor` and `explain` need. Each is parsed on first use.
// Rows from `--data` are looked at before them.
#pragma once

#include <string>
#include <vector>

#include "platform/gpu.h"
#include "text/toml_row.h"

namespace cuvet::host {

// The rows of an embedded file, such as "xids.toml".
std::vector<TomlRow> table_rows(std::string_view file, std::string_view key);

// A kind of error that the driver logs.
struct Xid {
  int code;
  std::string meaning;
  std::string cause;  // A rule id, if the Xid is proof of one.
  std::string action;
  bool notice = false;  // Alone, it is no fault.
};

std::optional<Xid> find_xid(const Catalog& catalog, int code);

// What a PCI device id tells about a GPU without any driver.
struct Chip {
  Gpu gpu;
  std::optional<int> first_driver;
  std::optional<int> last_driver;
  bool has_gsp = false;    // Without one, the open module refuses it.
  bool open_only = false;  // The proprietary module refuses it.
};

// `id` is four hexadecimal digits.
std::optional<Chip> find_chip(const Catalog& catalog, std::string_view id);

}  // namespace cuvet::host
