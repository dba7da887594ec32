#include "support/forge.h"

#include <lz4.h>
#include <zstd.h>

#include "base/arch.h"
#include "base/text.h"
#include "binary/gpu/fatbin.h"

namespace cuvet::test {
namespace {

void pad(std::string& bytes) { bytes.resize(round_up(bytes.size(), 8)); }

std::string lz4_block(const std::string& content) {
  std::string block(LZ4_compressBound(content.size()), '\0');
  block.resize(LZ4_compress_default(content.data(), block.data(), content.size(), block.size()));
  return block;
}

bool uses_new_abi(Arch arch, int toolkit) { return arch.sm >= 100 || toolkit >= 130; }

std::string forge_entry(std::string_view word, int kernels) {
  const auto cut = [&](char mark) {
    const size_t at = std::min(word.find(mark), word.size());
    std::string tail(word.substr(std::min(at + 1, word.size())));
    word = word.substr(0, at);
    return tail;
  };
  const std::string codec = cut('/');
  const std::string version = cut('@');
  const auto kind = consume(word, "ptx")   ? ImageKind::ptx
                    : consume(word, "lto") ? ImageKind::lto
                                           : ImageKind::cubin;
  const Arch arch = *Arch::parse(word);

  EntryHeader header{
      .kind = static_cast<uint16_t>(kind), .marker = 0x0101, .header_size = sizeof header};
  header.arch = arch.sm;
  if (arch.variant == Arch::Variant::specific) header.flags |= EntryHeader::arch_specific;
  if (arch.variant == Arch::Variant::family) header.flags |= EntryHeader::family_specific;
  std::string payload = "opaque";
  if (kind == ImageKind::lto) header.flags |= EntryHeader::obfuscated;
  if (kind == ImageKind::ptx) {
    const Version isa = Version::parse(version).value_or(Version{8, 0});
    payload = forge_ptx(arch.number(), to_string(isa), kernels) + '\0';
    header.major = isa.major;
    header.minor = isa.minor;
  }
  if (kind == ImageKind::cubin) {
    const int toolkit = parse_number<int>(version).value_or(129);
    payload = forge_cubin(arch.number(), kernels, toolkit);
    header.major = 1;
    header.minor = uses_new_abi(arch, toolkit) ? 8 : 7;
  }
  if (!codec.empty()) {
    header.flags |= codec == "lz4" ? EntryHeader::lz4 : EntryHeader::zstd;
    header.unpacked_size = payload.size();
    payload = codec == "lz4" ? lz4_block(payload) : zstd_frame(payload);
    header.compressed_size = payload.size();
  }
  pad(payload);
  header.payload_size = payload.size();
  return bytes_of(header) + payload;
}

}  // namespace

std::string forge_elf(const std::vector<ForgedSection>& sections, uint16_t machine) {
  std::vector<ForgedSection> all = sections;
  all.push_back({".shstrtab", std::string(1, '\0'), SHT_STRTAB, 0});
  std::string body(sizeof(Elf64_Ehdr), '\0');
  std::string table(sizeof(Elf64_Shdr), '\0');
  for (ForgedSection& section : all) {
    const auto name = static_cast<uint32_t>(all.back().bytes.size());
    all.back().bytes += section.name + '\0';
    table += bytes_of(Elf64_Shdr{name, section.type, section.flags, 0, body.size(),
                                 section.bytes.size(), section.link});
    body += section.bytes;
    pad(body);
  }
  Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    .e_type = ET_DYN,
                    .e_machine = machine,
                    .e_version = EV_CURRENT,
                    .e_shoff = body.size(),
                    .e_ehsize = sizeof header,
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = static_cast<uint16_t>(all.size() + 1),
                    .e_shstrndx = static_cast<uint16_t>(all.size())};
  return patched(body + table, 0, header);
}

std::string forge_cubin(const std::string& arch_text, int kernels, int toolkit, size_t code_size) {
  const Arch arch = *Arch::parse(arch_text);
  const bool modern = uses_new_abi(arch, toolkit);
  std::vector<ForgedSection> sections{{".strtab", std::string(1, '\0'), SHT_STRTAB, 0},
                                      {".symtab", bytes_of(Elf64_Sym{}), SHT_SYMTAB, 0, 1}};
  for (int i = 0; i < kernels; ++i) {
    const std::string name = fmt::format("kernel_{}", i);
    sections.push_back({".text." + name, std::string(code_size, 'x')});
    sections[1].bytes += bytes_of(Elf64_Sym{static_cast<uint32_t>(sections[0].bytes.size()),
                                            ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0x10,
                                            static_cast<uint16_t>(sections.size())});
    sections[0].bytes += name + '\0';
  }
  if (modern) {
    std::string info = bytes_of(toolkit) + fmt::format("-arch {} -m 64", arch);
    pad(info);
    sections.push_back({".note.nv.tkinfo",
                        bytes_of(Elf64_Nhdr{12, static_cast<uint32_t>(info.size()), 2000}) +
                            std::string("NVIDIA Corp\0", 12) + info,
                        SHT_NOTE});
  }
  const bool specific = arch.variant == Arch::Variant::specific;
  std::string bytes = forge_elf(sections, EM_CUDA);
  bytes[EI_ABIVERSION] = modern ? 8 : 7;
  if (!modern) bytes = patched(bytes, offsetof(Elf64_Ehdr, e_version), toolkit);
  return patched(bytes, offsetof(Elf64_Ehdr, e_flags),
                 modern ? arch.sm << 8 : arch.sm | (specific ? 0x800 : 0));
}

std::string forge_ptx(const std::string& arch, const std::string& isa, int kernels) {
  std::string text =
      fmt::format("// forged\n.version {}\n.target sm_{}\n.address_size 64\n", isa, arch);
  for (int i = 0; i < kernels; ++i)
    text += fmt::format(".visible .entry kernel_{}()\n{{\n\tret;\n}}\n", i);
  return text;
}

std::string forge_fatbin(const std::string& images, int kernels) {
  std::string entries;
  for (const std::string_view word : split(images, " ")) entries += forge_entry(word, kernels);
  return bytes_of(ContainerHeader{0xba55ed50, 1, sizeof(ContainerHeader), entries.size()}) +
         entries;
}

std::string forge_library(const std::vector<std::string>& fatbins) {
  std::string section;
  for (const std::string& images : fatbins) section += forge_fatbin(images);
  return forge_elf({{".nv_fatbin", section}});
}

std::string zstd_frame(const std::string& content) {
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), 1));
  return frame;
}

}  // namespace cuvet::test
