#include "text/key_lists.h"

#include "text/decoder.h"

namespace cuvet::key_lists {

void expect(bool holds, std::string_view key, std::string_view what) {
  if (!holds) throw Error("its '{}' is not {}", key, what);
}

Json parse_saved(std::string_view raw, std::string_view command, std::string_view kind,
                 int version) {
  Json file = Json::parse(decode_text(raw));
  if (std::as_const(file)["kind"].text() != kind)
    throw Error("it was not saved by `cuvet {} --save`", command);
  if (const auto stated = std::as_const(file)["version"].number(); stated != version)
    throw Error("it is of version {}, and this cuvet reads version {}",
                stated ? fmt::to_string(*stated) : "unknown", version);
  return file;
}

}  // namespace cuvet::key_lists
