#include "host/tables.h"

#include "base/embedded.h"
#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
std::span<const EmbeddedFile> embedded_host_tables();
}

namespace cuvet::host {
namespace {

constexpr Arch first_with_gsp{75};
constexpr Arch first_open_only{100};

struct IdRange {
  std::string first;
  std::string last;
  Arch arch;
  std::optional<int> last_driver;
  bool open_only;
};

const IdRange* find_id_range(const std::string& id) {
  static const auto ranges = map_to(table_rows("chips.toml", "chip"), [](const TomlRow& row) {
    return IdRange{row.need<std::string>("first"), row.need<std::string>("last"),
                   row.need<Arch>("capability"), row.get<int>("last_driver"),
                   row.flag("open_only")};
  });
  return first_where(ranges, [&](const IdRange& r) { return r.first <= id && id <= r.last; });
}

}  // namespace

std::vector<TomlRow> table_rows(std::string_view file, std::string_view key) {
  for (const EmbeddedFile& table : embedded_host_tables())
    if (table.name == file)
      return TomlRow::parse(table.content, std::string(file)).list<TomlRow>(key);
  return {};
}

const Xid* find_xid(int code) {
  static const std::map<int, Xid> xids = [] {
    std::map<int, Xid> rows;
    for (const TomlRow& row : table_rows("xids.toml", "xid"))
      for (const int number : row.list<int>("codes"))
        rows[number] = {number, row.need<std::string>("meaning"), row.text("cause"),
                        row.need<std::string>("action"), row.flag("notice")};
    return rows;
  }();
  return lookup(xids, code);
}

std::optional<Chip> find_chip(const Catalog& catalog, std::string_view id) {
  const std::string key = lower_case(id);
  const IdRange* range = find_id_range(key);
  const GpuModel* model =
      first_where(catalog.models(), [&](const GpuModel& m) { return has(m.pci_ids, key); });
  if (model == nullptr && range == nullptr) return std::nullopt;
  const Gpu gpu = model != nullptr ? gpu_of(catalog, *model) : gpu_of(catalog, range->arch);
  return Chip{.gpu = gpu,
              .first_driver = gpu.first_driver(),
              .last_driver =
                  range != nullptr && range->last_driver ? range->last_driver : gpu.last_driver(),
              .has_gsp = gpu.arch >= first_with_gsp,
              .open_only = gpu.arch >= first_open_only || (range != nullptr && range->open_only)};
}

}  // namespace cuvet::host
