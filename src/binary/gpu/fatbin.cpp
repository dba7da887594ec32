#include "binary/gpu/fatbin.h"

#include "binary/gpu/cubin.h"
#include "binary/gpu/unpack.h"

namespace cuvet {
namespace {

Codec codec_of(const EntryHeader& entry) {
  if ((entry.flags & (EntryHeader::obfuscated | EntryHeader::unknown_codecs)) != 0)
    return Codec::opaque;
  if ((entry.flags & EntryHeader::zstd) != 0) return Codec::zstd;
  return (entry.flags & EntryHeader::lz4) != 0 ? Codec::lz4 : Codec::none;
}

Arch arch_of(const EntryHeader& entry) {
  Arch arch{static_cast<int>(entry.arch)};
  if ((entry.flags & EntryHeader::family_specific) != 0) arch.variant = Arch::Variant::family;
  if ((entry.flags & EntryHeader::arch_specific) != 0) arch.variant = Arch::Variant::specific;
  return arch;
}

Image read_entry(const File& entries, uint64_t at) {
  const uint64_t offset = entries.origin() + at;
  const auto entry = entries.read<EntryHeader>(at);
  if (entry.marker != 0x0101 || entry.kind == 0 || entry.header_size < sizeof entry)
    throw Malformed(offset, "a fatbin entry's header is invalid");
  if (!fits(at + entry.header_size, entry.payload_size, entries.size()))
    throw Malformed(offset, "a fatbin entry of {} bytes overruns its fatbin", entry.payload_size);

  return describe_entry(entry, offset);
}

uint64_t skip_zeros(const File& region, uint64_t at, Buffer& buffer) {
  for (uint64_t step = 8; at < region.size(); step = 64 * kib) {
    const std::string_view chunk = region.read_up_to(at, step, buffer).view();
    if (const size_t used = chunk.find_first_not_of('\0'); used != chunk.npos) return at + used;
    at += chunk.size();
  }
  return at;
}

}  // namespace

Image describe_entry(const EntryHeader& entry, uint64_t offset) {
  Image image{.kind = static_cast<ImageKind>(entry.kind),
              .codec = codec_of(entry),
              .arch = arch_of(entry),
              .offset = offset + entry.header_size,
              .stored_size = entry.payload_size,
              .size = entry.payload_size,
              .entry_offset = offset,
              .entry_size = entry.header_size + entry.payload_size};
  if (image.codec != Codec::none && entry.compressed_size != 0) {
    if (entry.compressed_size > entry.payload_size)
      throw Malformed(offset, "a fatbin entry claims {} compressed bytes and holds {}",
                      entry.compressed_size, entry.payload_size);
    image.stored_size = entry.compressed_size;
    image.size = entry.unpacked_size;
    require_plausible_size(image);
  }
  if ((image.is_cubin() || image.is_ptx()) && (entry.arch < 10 || entry.arch > 999))
    throw Malformed(offset, "a fatbin entry is for architecture {}", entry.arch);
  if (image.is_ptx()) image.ptx_isa = {entry.major, entry.minor};
  if (image.is_cubin()) image.toolkit = oldest_toolkit_for_abi(entry.minor, image.arch);
  return image;
}

Fatbin read_fatbin(const File& region, uint64_t at) {
  const auto header =
      region.window(at, sizeof(ContainerHeader), "a fatbin header").read<ContainerHeader>(0);
  if (std::memcmp(&header.magic, fatbin_magic.data(), 4) != 0 || header.version != 1 ||
      header.header_size != sizeof header)
    throw Malformed(region.origin() + at, "a fatbin should start here, and does not");
  const File entries = region.window(at + sizeof header, header.size, "a fatbin");

  Fatbin fatbin{.offset = region.origin() + at, .size = sizeof header + header.size};
  for (uint64_t next = 0; next < entries.size(); next += fatbin.images.back().entry_size)
    fatbin.images.push_back(read_entry(entries, next));
  return fatbin;
}

std::vector<Fatbin> read_fatbins(const File& region) {
  std::vector<Fatbin> fatbins;
  Buffer buffer;
  for (uint64_t at = 0; (at = skip_zeros(region, at, buffer)) < region.size();) {
    fatbins.push_back(read_fatbin(region, at));
    at += fatbins.back().size;
  }
  if (fatbins.empty())
    throw Malformed(region.origin(), "the GPU code has been overwritten by zeros");
  return fatbins;
}

}  // namespace cuvet
