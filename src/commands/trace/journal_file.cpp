#include "commands/trace/journal_file.h"

#include "base/lists.h"

namespace cuvet {

JournalFile::JournalFile(const File& file)
    : bytes_(file.read_up_to(0, uint64_t{journal::most_chunks} * journal::chunk_size, buffer_)) {
  for (uint64_t at = 0; at < bytes_.size();) {
    const auto head = bytes_.read<journal::Head>(at);
    if (head.size == 0) {
      at = round_up(at + 1, journal::chunk_size);
      continue;
    }
    if (static_cast<size_t>(head.kind) >= refs_.size())
      throw Malformed(at, "a record is of no known kind");
    refs_[static_cast<size_t>(head.kind)].push_back(at + sizeof head);
    at += sizeof head + round_up(head.size, 8);
  }
  if (refs<journal::Process>().empty()) throw Error("nothing was written to it");
  process_ = get<journal::Process>(refs<journal::Process>()[0]);
  // All journals' files are read in one pass, which damage to one journal must not stop.
  for (const journal::Ref object : refs<journal::Object>()) path_of(object);
  for (const journal::Ref stack : refs<journal::Stack>())
    for (const journal::Place& frame : frames(stack)) get<journal::Object>(frame.object);
}

Bytes JournalFile::body(journal::Ref ref, journal::Kind kind) const {
  if (!std::ranges::binary_search(refs_[static_cast<size_t>(kind)], ref))
    throw Malformed(ref, "no record of the expected kind starts here");
  return bytes_.slice(ref, bytes_.read<journal::Head>(ref - sizeof(journal::Head)).size);
}

std::string JournalFile::text(journal::Ref ref) const {
  return ref == 0 ? "" : std::string(body(ref, journal::Kind::text).view());
}

std::vector<std::string> JournalFile::texts(journal::Ref ref) const {
  const std::string list = text(ref);
  std::vector<std::string> items;
  for (size_t at = 0; at < list.size(); at += items.back().size() + 1)
    items.emplace_back(list.c_str() + at);
  return items;
}

std::string JournalFile::path_of(journal::Ref object) const {
  return object == 0 ? "" : text(get<journal::Object>(object).path);
}

std::vector<journal::Place> JournalFile::frames(journal::Ref stack) const {
  if (stack == 0) return {};
  return filtered(get<journal::Stack>(stack).frames,
                  [](const journal::Place& frame) { return frame.object != 0; });
}

}  // namespace cuvet
