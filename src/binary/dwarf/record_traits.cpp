#include "binary/dwarf/record_traits.h"

#include <algorithm>

#include "base/error.h"

namespace cuvet {
namespace {

// A packed record shows itself by a member, or a size, that is out of step.
uint64_t packed_alignment(const TypeGraph& types, const Type& record, uint64_t alignment) {
  const auto in_step = [&](const RecordMember& member) {
    const uint64_t wanted = std::clamp<uint64_t>(types[member.type].alignment, 1, alignment);
    return member.bit_size > 0 || member.bit_offset / 8 % wanted == 0;
  };
  while (alignment > 1 &&
         (record.size % alignment != 0 || !std::ranges::all_of(record.members, in_step)))
    alignment /= 2;
  return alignment;
}

void derive_traits(TypeGraph& types, TypeId id, std::vector<bool>& done, int depth) {
  Type& type = types[id];
  if (done[id] || type.incomplete || (!type.is_record() && type.kind != Type::Kind::array)) return;
  if (depth > deepest_type) throw Error("{} holds itself, or nests too deep", type.name);

  uint64_t alignment = std::max<uint64_t>(type.alignment, 1);
  bool known = true;
  const auto take_in = [&](TypeId part_id) {
    derive_traits(types, part_id, done, depth + 1);
    const Type& part = types[part_id];
    known &= part.alignment != 0;
    alignment = std::max(alignment, part.alignment);
    if (part.passing == Type::Passing::by_address) type.passing = part.passing;
  };
  if (!type.is_record()) take_in(type.target);
  for (const RecordMember& member : type.members) {
    take_in(member.type);
    if (member.name == vtable_pointer) type.passing = Type::Passing::by_address;
  }
  if (!known && type.passing != Type::Passing::by_address) type.passing = Type::Passing::unknown;
  type.alignment = known ? packed_alignment(types, type, alignment) : 0;
  done[id] = true;
}

}  // namespace

void derive_record_traits(TypeGraph& types) {
  std::vector<bool> done(types.size());
  for (TypeId id = 0; id < types.size(); ++id) derive_traits(types, id, done, 0);
  for (Type& type : types)
    if (type.standard) type.members.clear();
}

}  // namespace cuvet
