#include <map>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "commands/diff/rules.h"
#include "commands/diff/types/differences.h"
#include "commands/diff/types/type_pair.h"

namespace cuvet {
namespace {

constexpr size_t most_inherited_members = 100'000;

bool is_reserved(const RecordMember& member) {
  constexpr std::string_view words[] = {"reserved", "rsvd", "unused", "spare", "padding"};
  const std::string name = lower_case(member.name);
  const auto parts = split(name, "_0123456789");
  return has(parts, "pad") || any_of(words, [&](auto word) { return contains(name, word); });
}

std::string member_place(const RecordMember& member) {
  const uint64_t byte = member.bit_offset / 8;
  const uint64_t bit = member.bit_offset % 8;
  return member.bit_size == 0 && bit == 0 ? std::to_string(byte)
                                          : fmt::format("{} bit {}", byte, bit);
}

std::string member_label(const RecordMember& member) {
  return member.role == RecordMember::Role::field ? member.name : "base " + member.name;
}

std::vector<std::string_view> base_names(const Type& type) {
  std::vector<std::string_view> names;
  for (const RecordMember& member : type.members)
    if (member.role == RecordMember::Role::base) names.push_back(template_family(member.name));
  return names;
}

// Puts the members of its bases in place of the bases.
void flatten_members(const TypeGraph& types, const Type& type, uint64_t bit_offset, int depth,
                     size_t& budget, std::vector<RecordMember>& out) {
  for (RecordMember member : type.members) {
    if (budget == 0) return;
    --budget;
    member.bit_offset += bit_offset;
    const Type& base = types[member.type];
    const bool readable = !base.incomplete && (!base.standard || base.size == 1);
    if (member.role == RecordMember::Role::base && readable && depth < deepest_type)
      flatten_members(types, base, member.bit_offset, depth + 1, budget, out);
    else
      out.push_back(std::move(member));
  }
}

class LayoutComparer {
 public:
  explicit LayoutComparer(const TypePair& pair)
      : pair_(pair),
        olds_(members_of(pair.old_types, pair.before)),
        news_(members_of(pair.new_types, pair.after)) {}

  Change compare() {
    const Type& before = pair_.before;
    const Type& after = pair_.after;
    const bool may_grow = after.size > before.size && states_own_size();
    if (before.size != after.size)
      found_.add(may_grow ? Severity::warning : Severity::error, "size: {} to {} bytes{}",
                 before.size, after.size,
                 may_grow
                     ? ", which is safe if the library heeds the size that the struct starts with"
                     : "");
    if (before.alignment != after.alignment && before.alignment != 0 && after.alignment != 0)
      found_.add(Severity::error, "alignment: {} to {}", before.alignment, after.alignment);

    const std::vector<const RecordMember*> matches = match_members();
    for (size_t i = 0; i < olds_.size(); ++i) {
      if (is_reserved(olds_[i]))
        reserved_[olds_[i].bit_offset] = bits_of(pair_.old_types, olds_[i]);
      else if (matches[i] != nullptr)
        kept_places_.insert(olds_[i].bit_offset);
    }
    for (size_t i = 0; i < olds_.size(); ++i)
      if (!is_reserved(olds_[i])) compare_member(olds_[i], matches[i]);
    const bool broken = may_grow || found_.worst() == Severity::error;
    for (const RecordMember& member : news_)
      if (!matched_.contains(&member) && !is_reserved(member)) note_new(member, broken);
    return found_.as_change(rule::layout_changed);
  }

 private:
  // The usual way to let a struct grow. A buffer starts with a size too, so a bare `size` counts
  // only beside a version.
  bool states_own_size() const {
    const auto plain = [](const RecordMember& m) {
      return replace_all(lower_case(m.name), "_", "");
    };
    const auto names = map_to(std::span(olds_).first(std::min<size_t>(olds_.size(), 3)), plain);
    return has(names, "structsize") || has(names, "cbsize") ||
           (has(names, "size") && has(names, "version"));
  }

  // Members can move into a base, and empty bases come and go, without moving a byte.
  std::vector<RecordMember> members_of(const TypeGraph& types, const Type& type) const {
    if (base_names(pair_.before) == base_names(pair_.after)) return type.members;
    std::vector<RecordMember> flat;
    size_t budget = most_inherited_members;
    flatten_members(types, type, 0, 0, budget, flat);
    return flat;
  }

  static uint64_t bits_of(const TypeGraph& types, const RecordMember& member) {
    return member.bit_size != 0 ? member.bit_size : 8 * types[member.type].size;
  }

  // By name, and then what is left by place and size: those were renamed.
  std::vector<const RecordMember*> match_members() {
    std::vector<const RecordMember*> matches(olds_.size());
    const auto match_by = [&](const auto& key_of) {
      std::multimap<decltype(key_of(pair_.old_types, RecordMember())), const RecordMember*> free;
      for (const RecordMember& member : news_)
        if (!matched_.contains(&member) && !is_reserved(member))
          free.emplace(key_of(pair_.new_types, member), &member);
      for (size_t i = 0; i < olds_.size(); ++i) {
        if (matches[i] != nullptr || is_reserved(olds_[i])) continue;
        const auto [first, last] = free.equal_range(key_of(pair_.old_types, olds_[i]));
        if (first == last) continue;
        matched_.insert(matches[i] = first->second);
        free.erase(first);
      }
    };
    match_by([](const TypeGraph&, const RecordMember& m) { return template_family(m.name); });
    match_by([](const TypeGraph& t, const RecordMember& m) {
      return std::pair(m.bit_offset, bits_of(t, m));
    });
    return matches;
  }

  void compare_member(const RecordMember& old, const RecordMember* now) {
    const std::string label = member_label(old);
    if (now == nullptr) {
      const bool in_union = kept_places_.contains(old.bit_offset);
      found_.add(in_union ? Severity::note : Severity::error, "{}: removed from offset {}", label,
                 member_place(old));
      return;
    }
    if (template_family(old.name) != template_family(now->name))
      found_.add(Severity::note, "{}: renamed to {}", label, now->name);
    if ((old.role == RecordMember::Role::virtual_base) !=
        (now->role == RecordMember::Role::virtual_base))
      found_.add(Severity::error, "{}: changed whether it is virtual", label);
    else if (old.bit_offset != now->bit_offset)
      found_.add(Severity::error, "{}: offset {} to {}", label, member_place(old),
                 member_place(*now));
    const uint64_t old_bits = bits_of(pair_.old_types, old);
    const uint64_t new_bits = bits_of(pair_.new_types, *now);
    const bool bit_field = old.bit_size != 0 || now->bit_size != 0;
    if (bit_field && old_bits != new_bits)
      found_.add(Severity::error, "{}: {} to {} bits wide", label, old_bits, new_bits);
    // The width of a bit field's declared type does not matter, but its sign does.
    Match fit = pair_.fit(old.type, now->type, old.name);
    if (bit_field) fit = std::min(fit, Match::risky);
    if (fit != Match::same)
      found_.add(severity_of(fit), "{}: {} to {}", label, spell(pair_.old_types, old.type),
                 spell(pair_.new_types, now->type));
  }

  void note_new(const RecordMember& member, bool broken) {
    const auto after = reserved_.upper_bound(member.bit_offset);
    const bool was_reserved =
        after != reserved_.begin() &&
        member.bit_offset - std::prev(after)->first < std::prev(after)->second;
    const bool in_padding = !broken && !was_reserved && !kept_places_.contains(member.bit_offset);
    found_.add(in_padding ? Severity::warning : Severity::note, "{}: added at offset {}{}",
               member_label(member), member_place(member),
               in_padding ? ", which old callers leave unset" : "");
  }

  const TypePair& pair_;
  std::vector<RecordMember> olds_;
  std::vector<RecordMember> news_;
  std::set<const RecordMember*> matched_;
  std::set<uint64_t> kept_places_;
  std::map<uint64_t, uint64_t> reserved_;  // Offset and width, in bits.
  Differences found_;
};

}  // namespace

Change compare_layout(const TypePair& pair) { return LayoutComparer(pair).compare(); }

}  // namespace cuvet
