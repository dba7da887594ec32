#include "base/patchwork.h"

#include <unistd.h>

#include "base/output.h"

namespace cuvet {

void Patchwork::add(File source) {
  size_ += source.size();
  if (source.size() > 0) pieces_.emplace_back(std::move(source));
}

void Patchwork::add(std::string bytes) {
  size_ += bytes.size();
  pieces_.emplace_back(std::move(bytes));
}

void Patchwork::add(const Patchwork& more) {
  pieces_.insert(pieces_.end(), more.pieces_.begin(), more.pieces_.end());
  size_ += more.size_;
  zeros_ += more.zeros_;
}

void Patchwork::add_zeros(uint64_t count) {
  size_ += count;
  zeros_ += count;
  pieces_.emplace_back(count);
}

void Patchwork::write_to(int descriptor) const {
  // Small pieces are gathered, and large ones left to the kernel to copy.
  constexpr uint64_t large = 64 * kib;
  constexpr uint64_t smallest_hole = 4 * kib;
  std::string gathered;
  const auto flush = [&] {
    write_fully(descriptor, gathered);
    gathered.clear();
  };
  for (const auto& piece : pieces_) {
    if (const auto* bytes = std::get_if<std::string>(&piece)) {
      gathered += *bytes;
    } else if (const auto* source = std::get_if<File>(&piece);
               source != nullptr && source->size() < large) {
      gathered.resize(gathered.size() + source->size());
      source->read_into(0, source->size(), gathered.data() + gathered.size() - source->size());
    } else if (source != nullptr) {
      flush();
      source->copy_to(descriptor);
    } else if (const uint64_t zeros = std::get<uint64_t>(piece); zeros < smallest_hole) {
      gathered.append(zeros, '\0');
    } else {
      flush();
      if (::lseek(descriptor, static_cast<off_t>(zeros), SEEK_CUR) < 0)
        throw Error("{}", errno_text());
    }
    if (gathered.size() >= 4 * large) flush();
  }
  flush();
  if (::ftruncate(descriptor, static_cast<off_t>(size_)) != 0) throw Error("{}", errno_text());
}

void Edits::replace(uint64_t at, uint64_t size, Patchwork replacement) {
  const auto growth = static_cast<int64_t>(replacement.size() - size);
  if (!edits_.emplace(at, Edit{size, std::move(replacement)}).second)
    throw Malformed(original_.origin() + at, "two of its structures overlap");
  if (growth != 0) growth_[at + size] += growth;
}

uint64_t Edits::new_offset(uint64_t old) const {
  uint64_t offset = old;
  for (auto edit = growth_.begin(); edit != growth_.end() && edit->first <= old; ++edit)
    offset += edit->second;
  return offset;
}

Patchwork Edits::result() const {
  Patchwork all;
  uint64_t done = 0;
  for (const auto& [at, edit] : edits_) {
    if (at < done) throw Malformed(original_.origin() + at, "two of its structures overlap");
    all.add(original_.window(done, at - done, "a part"));
    all.add(edit.replacement);
    done = at + edit.size;
  }
  all.add(original_.window(done, original_.size() - done, "a part"));
  return all;
}

}  // namespace cuvet
