#include "commands/summarize/capture.h"

#include "base/lists.h"
#include "base/text.h"
#include "telemetry/gpu_table.h"
#include "telemetry/log.h"
#include "text/cells.h"
#include "text/stream.h"

namespace cuvet::summary {
namespace {

// `ncu --csv` prints its table after all that the program printed.
constexpr size_t longest_preamble = 16 * mib;

struct TableKind {
  std::string_view name;
  bool (*matches)(const Header&);
};

constexpr TableKind table_kinds[] = {{"watch", is_watch_csv},   {"ncu-details", is_ncu_details},
                                     {"ncu-raw", is_ncu_raw},   {"presentmon", is_presentmon},
                                     {"mangohud", is_mangohud}, {"nvidia-smi", is_smi_query},
                                     {"dmon", is_dmon}};

// Every header has one of these, and most other lines have none.
bool may_be_header(std::string_view line) {
  constexpr std::string_view words[] = {"kernelname", "msbetween", "frametime", "cpubusy",
                                        "gpu",        "power",     "memory",    "clocks",
                                        "cuvet",      "fanspeed",  "pcielink",  "eccerrors"};
  const std::string plain = plain_name(replace_all(line, "[", ""));
  return any_of(words, [&](std::string_view word) { return contains(plain, word); });
}

std::optional<Header> find_header(TextStream& text, std::string_view& kind) {
  std::vector<std::string_view> cells;
  std::string unquoted;
  for (size_t passed = 0; passed < longest_preamble;) {
    auto line = text.line();
    if (!line) break;
    passed += line->size() + 32;
    if (!may_be_header(*line) || contains(*line, "\":")) continue;
    const bool commented = consume(*line, "#");
    std::vector<Header> readings;
    for (const char separator : {',', ';', '\t', ' '})
      if ((separator != ' ' || commented) && split_cells(*line, separator, cells, unquoted))
        readings.push_back({separator, map_to(cells, plain_name)});
    // "power.draw [W]; index" is also one column between commas, so the widest comes first.
    sort_by(readings, [](const Header& header) {
      return header.separator == ' ' ? 0 : -std::ssize(header.names);
    });
    for (Header& header : readings) {
      const TableKind* found =
          first_where(table_kinds, [&](const TableKind& k) { return k.matches(header); });
      if (found == nullptr || (header.separator == ' ' && found->name != "dmon")) continue;
      kind = found->name;
      if (header.names.size() == 1) header.separator = ';';  // So that a comma stays in its number.
      return std::move(header);
    }
  }
  return std::nullopt;
}

void refuse_known_strangers(std::string_view start) {
  if (trim(start).empty()) throw Error("it is empty");
  if (start.starts_with(std::string_view("NVR\0", 4)))
    throw Error(
        "it is an Nsight Compute report; export it with `ncu --import FILE --csv --page raw`");
  if (start.starts_with("PK\x03\x04"))
    throw Error("it is a zip archive or a workbook; unpack it, or save it as CSV");
}

void read_table(TextStream& text, const Options& options, Capture& capture) {
  auto header = find_header(text, capture.kind);
  if (!header)
    throw Error(
        "it has no header of Nsight Compute, PresentMon, MangoHud, nvidia-smi or `cuvet watch`");
  Rows rows(text, std::move(*header), capture.flaws);
  if (capture.kind == "presentmon")
    capture.content = read_presentmon(rows);
  else if (capture.kind == "mangohud")
    capture.content = read_mangohud(rows, capture.path);
  else if (capture.kind == "ncu-details")
    capture.content = read_ncu_details(rows);
  else if (capture.kind == "ncu-raw")
    capture.content = read_ncu_raw(rows);
  else
    read_gpu_table(rows, capture.content.emplace<GpuLog>(options.interval));
}

void read_content(TextStream& text, const Options& options, Capture& capture) {
  refuse_known_strangers(text.peek());
  for (int lines = 0;
       lines < 100 && (text.peek().starts_with("```") || text.peek().starts_with("//")); ++lines)
    text.line();
  const std::string_view start = text.peek();
  const std::string_view first_line = trim(start).substr(0, trim(start).find('\n'));
  if (!first_line.starts_with('{')) return read_table(text, options, capture);
  if (contains(first_line, watch::log_mark)) {
    capture.kind = "watch";
    return read_watch_lines(text, capture.flaws, capture.content.emplace<GpuLog>(options.interval));
  }
  // A profiled program may have printed JSON of its own.
  if (contains(start, "\"Kernel Name\",") || contains(start, "==PROF=="))
    return read_table(text, options, capture);
  capture.kind = "capframex";
  const auto& frames =
      capture.content.emplace<std::vector<Frames>>(read_capframex(text, capture.flaws));
  if (!frames.empty() || !capture.flaws.stopped.empty()) return;
  capture.kind = {};
  throw Error("it is JSON, but has no frame times of CapFrameX");
}

size_t size_of(const Capture& capture) {
  if (const auto* frames = std::get_if<std::vector<Frames>>(&capture.content))
    return frames->size();
  if (const auto* profile = std::get_if<Profile>(&capture.content)) return profile->size();
  return std::get<GpuLog>(capture.content).gpus().size();
}

void require_rows(const Capture& capture) {
  const Flaws& flaws = capture.flaws;
  if (size_of(capture) > 0) return;
  if (flaws.count > 0) throw Error("none of its rows can be read; {}", flaws.first_text());
  throw Error("{}", flaws.stopped.empty() ? "it has a header, but no rows" : flaws.stopped);
}

}  // namespace

Capture read_capture(const std::string& path, const Options& options) {
  Capture capture{path};
  try {
    const Descriptor file = open_stream(path);
    TextStream text(file);
    if (text.peek().empty() && !text.damage().empty()) throw Error("{}", text.damage());
    read_content(text, options, capture);
    if (!text.damage().empty()) capture.flaws.stopped = text.damage();
    require_rows(capture);
  } catch (const Error& error) {
    capture.content = {};
    capture.error = error.what();
  }
  return capture;
}

}  // namespace cuvet::summary
