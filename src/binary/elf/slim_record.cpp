#include "binary/elf/slim_record.h"

#include "base/text.h"

namespace cuvet {

std::string to_string(const SlimRecord& record) {
  return fmt::format("version 1\nfor {}\nlost {}\n{}", to_string(record.gpus),
                     to_string(record.lost),
                     record.unused > 0 ? fmt::format("unused {}\n", record.unused) : "");
}

SlimRecord parse_slim_record(std::string_view text) {
  SlimRecord record;
  for (std::string_view line : split(text, "\n")) {
    if (consume(line, "unused ")) record.unused = parse_number<uint32_t>(line).value_or(1);
    std::set<Arch>* list = consume(line, "for ")    ? &record.gpus
                           : consume(line, "lost ") ? &record.lost
                                                    : nullptr;
    for (const std::string_view word : split(line, " "))
      if (const auto arch = Arch::parse(word); arch && list != nullptr) list->insert(*arch);
  }
  return record;
}

}  // namespace cuvet
