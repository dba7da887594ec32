#include "base/lists.h"
#include "base/prose.h"
#include "binary/contents.h"
#include "binary/gpu/cubin.h"
#include "binary/gpu/fatbin.h"
#include "binary/gpu/unpack.h"
#include "binary/gpu/zstd_frame.h"
#include "binary/ptx/body.h"
#include "binary/ptx/outline.h"
#include "support/forge.h"
#include "support/property.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

Contents contents_of(const std::string& bytes) { return read_contents(File(Bytes(bytes)), true); }

// "section role: kind arch, ..." for each fatbin.
Strings listing(const Contents& contents) {
  return map_to(contents.fatbins, [](const Fatbin& fatbin) {
    const auto label = [](const Image& i) {
      return fmt::format("{} {}", to_string(i.kind), i.arch);
    };
    return fmt::format("{} {}: {}", fatbin.section, to_string(fatbin.role),
                       joined(map_to(fatbin.images, label), ", "));
  });
}

auto damaged(const std::string& words) {
  return testing::ThrowsMessage<Malformed>(HasSubstr(words));
}

constexpr size_t first_entry = sizeof(ContainerHeader);

TEST(Cubin, TellsSuffixAndToolkitFromRealFiles) {
  for (const std::string arch : {"sm_90a", "sm_100f"}) {
    const std::string bytes = read_file(fixture("scale." + arch + ".cubin"));
    const Cubin cubin{Bytes(bytes)};
    EXPECT_EQ(to_string(cubin.arch()), arch);
    EXPECT_GE(cubin.toolkit(), (Version{12, 9}));
    EXPECT_THAT(map_to(cubin.functions(), &Function::name), ElementsAre("_Z5scalePff"));
  }
}

TEST(Cubin, ReadsTheOldAbi) {
  const std::string bytes = forge_cubin("90a", 2, 124);
  EXPECT_EQ(to_string(Cubin(Bytes(bytes)).arch()), "sm_90a");
  EXPECT_EQ(Cubin(Bytes(bytes)).toolkit(), (Version{12, 4}));
  const std::string maxwell = patched(bytes, offsetof(Elf64_Ehdr, e_flags), 0x800 | 50);
  EXPECT_EQ(to_string(Cubin(Bytes(maxwell)).arch()), "sm_50");
}

TEST(Fatbin, UnpacksBothCodecsToTheCubinThatNvccMade) {
  for (const Codec codec : {Codec::lz4, Codec::zstd}) {
    const File file = File::open(fixture(fmt::format("scale.{}.fatbin", to_string(codec))));
    const Image image = read_contents(file).fatbins.at(0).images.at(0);
    EXPECT_EQ(image.codec, codec);
    EXPECT_EQ(Unpacker().unpack(file, image).view(), read_file(fixture("scale.sm_90a.cubin")));
  }
}

TEST(Fatbin, ReadsBackWhateverWasWritten) {
  for_all(200, [](Dice& dice) {
    std::string section;
    Strings expected;
    for (int fatbins = dice.between(1, 4); fatbins > 0; --fatbins) {
      Strings words;
      Strings labels;
      for (int images = dice.between(0, 4); images > 0; --images) {
        const auto arch = dice.pick<std::string>({"52", "80", "90a", "100f", "107", "107a", "121"});
        const bool ptx = dice.flip();
        words.push_back((ptx ? "ptx" : "") + arch + dice.pick<std::string>({"", "/lz4", "/zstd"}));
        labels.push_back((ptx ? "ptx sm_" : "cubin sm_") + arch);
      }
      section += forge_fatbin(joined(words, " ")) + std::string(8 * dice.between(0, 2), '\0');
      expected.push_back(".nv_fatbin module: " + joined(labels, ", "));
    }
    const auto machine = dice.pick<uint16_t>({EM_X86_64, EM_AARCH64});
    require(listing(contents_of(forge_elf({{".nv_fatbin", section}}, machine))) == expected,
            joined(expected, "; "));
  });
}

TEST(Fatbin, CarriesAlongAKindThatItDoesNotKnow) {
  const std::string bytes = patched(forge_fatbin("80 90"), first_entry, uint16_t{0x100});
  EXPECT_THAT(listing(contents_of(bytes)), ElementsAre(" module: kind-0x100 sm_80, cubin sm_90"));
}

TEST(Fatbin, RefusesSizesThatLie) {
  const auto claiming = [](const std::string& images, uint64_t size) {
    return [=] {
      contents_of(
          patched(forge_fatbin(images), first_entry + offsetof(EntryHeader, unpacked_size), size));
    };
  };
  EXPECT_THAT(claiming("90/zstd", 1ULL << 40), damaged("over the limit of 1 GiB"));
  EXPECT_THAT(claiming("90/zstd", 900 * mib), damaged("over the limit of 1,000 to 1"));
  EXPECT_THAT(claiming("90/zstd", 5000), damaged("does not unpack to the 5000 bytes"));
  EXPECT_THAT(claiming("90/lz4", 10 * mib), damaged("more than LZ4 can"));
  EXPECT_THAT(claiming("90/lz4", 5000), damaged("does not unpack to the 5000 bytes"));
  EXPECT_THAT([] { contents_of(patched(forge_fatbin("90"), 8, ~uint64_t{0})); },
              damaged("offset 0x10"));
}

TEST(Fatbin, RefusesManySmallBombsTogether) {
  const std::string one = patched(forge_fatbin("90/zstd"),
                                  first_entry + offsetof(EntryHeader, unpacked_size), 30 * mib);
  std::string many;
  for (int i = 0; i < 50; ++i) many += one;
  EXPECT_THAT([&] { contents_of(many); }, damaged("its images claim to unpack to"));
}

TEST(HostBinary, ReadsEachKindThatNvccMakes) {
  const auto read = [](const std::string& path) { return read_contents(File::open(path)); };
  const Contents object = read(fixture("scale.rdc.o"));
  EXPECT_EQ(object.format, Format::object);
  EXPECT_THAT(listing(object), ElementsAre(HasSubstr("__nv_relfatbin module: ")));

  const Contents archive = read(fixture("libscale.a"));
  EXPECT_EQ(archive.format, Format::static_archive);
  EXPECT_THAT(archive.fatbins.at(0).member, HasSubstr("scale"));
  EXPECT_FALSE(archive.runtime);

  const Contents program = read(fixture("scale_program"));
  EXPECT_EQ(program.format, Format::executable);
  EXPECT_EQ(program.runtime.value().source, Runtime::Source::code);
  EXPECT_EQ(program.runtime->version, program.toolkit);
  EXPECT_EQ(read(CUVET_BUILD "/examples/libsaxpy.so").format, Format::shared_library);
}

TEST(HostBinary, TakesTheRuntimeVersionFromTwoAgreeingStores) {
  const auto store = [](uint32_t version) {
    return "\xc7\x07" + bytes_of(version) + "\x31\xc0\xc3";
  };
  const auto runtime_of = [](const std::string& text, const std::string& data, uint16_t machine) {
    return contents_of(forge_elf({{".text", text, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR},
                                  {".rodata", data},
                                  {".nv_fatbin", forge_fatbin("80@124")}},
                                 machine))
        .runtime;
  };
  const std::string marker = "cudaErrorInsufficientDriver";
  // The stores straddle the chunks in which the text is searched.
  const std::string text =
      store(12090) + store(12090) + store(13000) + std::string(64 * kib - 12, 'x');
  EXPECT_EQ(runtime_of(text, marker, EM_X86_64).value().version, (Version{12, 9}));
  // As in Warp: the end of a `lea`, and then `mov $54, %edx`, read as a store of 14010.
  const std::string accident("\x48\x8d\x05\x0a\xd9\xc7\x07\xba\x36\0\0\0\x83\x05", 14);
  EXPECT_EQ(runtime_of(text + accident + accident, marker, EM_X86_64).value().version,
            (Version{12, 9}));
  EXPECT_EQ(runtime_of(store(14010) + store(14010), marker, EM_X86_64).value().version,
            (Version{12, 4}));
  const std::string with_frame = store(12060) + "\xc7\x07" + bytes_of(12060U) + "\x5d\xc3\x90";
  EXPECT_EQ(runtime_of(with_frame, marker, EM_X86_64).value().version, (Version{12, 6}));
  EXPECT_FALSE(runtime_of(text, "no marker", EM_X86_64));
  const Runtime on_arm = runtime_of(text, marker, EM_AARCH64).value();
  EXPECT_EQ(on_arm.source, Runtime::Source::inferred);
  EXPECT_EQ(on_arm.version, (Version{12, 4}));
}

TEST(HiddenCode, IsFoundAtAnyOffsetAndDecoysAreNot) {
  const std::string decoys = zstd_frame("not a cubin") + std::string(fatbin_magic) +
                             "\x7f"
                             "ELF" +
                             forge_elf({});
  for_all(150, [&](Dice& dice) {
    const auto gap = [&] {
      return std::string(dice.flip() ? dice.between(0, 300) : dice.between(65400, 65600), 'x');
    };
    std::string data = gap() + forge_fatbin("75 ptx75/zstd");
    data += gap() + forge_cubin("90a");
    data += gap() + zstd_frame(forge_cubin("100f"));
    const Strings found = listing(contents_of(forge_elf({{".ldata", decoys + data}})));
    require(
        found == Strings{".ldata self-loaded: cubin sm_75, ptx sm_75",
                         ".ldata self-loaded: cubin sm_90a", ".ldata self-loaded: cubin sm_100f"},
        joined(found, "; "));
  });
}

TEST(HiddenCode, PassesOverAFrameThatUnpacksToTooMuch) {
  const std::string zeros = zstd_frame(std::string(any_expansion_below + mib, '\0'));
  EXPECT_THAT(listing(contents_of(forge_elf({{".data", zeros}}))), IsEmpty());
  EXPECT_THAT(listing(contents_of(forge_elf({{".data", zeros + forge_fatbin("80") + zeros}}))),
              ElementsAre(".data self-loaded: cubin sm_80"));
}

TEST(HiddenCode, CutsTheNameThatEachFatbinCopies) {
  const Contents contents = contents_of(forge_elf({{std::string(9000, 'n'), forge_fatbin("80")}}));
  EXPECT_EQ(contents.fatbins.at(0).section, std::string(255, 'n'));
}

TEST(HiddenCode, LooksAtAFrameOfTinyBlocksOnlyAFewTimes) {
  constexpr size_t blocks = 1000;
  std::string frame = std::string(zstd_magic) + std::string(2, '\0');  // With a window of 1 KiB.
  for (size_t i = 1; i <= blocks; ++i)  // Each is one raw byte; 9 marks the last.
    frame.append(bytes_of(i == blocks ? 9 : 8), 0, 3).push_back('x');
  std::vector<uint64_t> sizes;
  peek_zstd(File(Bytes(frame)), mib, [&](Bytes start) {
    sizes.push_back(start.size());
    return false;
  });
  EXPECT_THAT(sizes, ElementsAre(1, 3, 7, 15, 31, 63, 127, 255, 511, blocks));
}

TEST(Ptx, RefusesANameThatIsDeclaredWithoutEnd) {
  const auto parse = [](const std::string& statement) {
    std::string text = ".version 8.0 .target sm_80 .entry k() {";
    for (int i = 0; i < 1000; ++i) text += statement;
    text += "}";
    const PtxModule module{Bytes(text)};
    return parse_body(module, module.functions().at(0)).register_bits.size();
  };
  EXPECT_EQ(parse("{ .reg .b32 t; }"), 1000);
  EXPECT_THAT([&] { parse(".reg .b32 %r<1>;"); }, damaged("'%r' is declared again and again"));
}

TEST(Ptx, ListsDefinitionsButNotDeclarationsOrComments) {
  const std::string text = R"(/* .entry commented() { */ .version 8.0
    .target texmode_independent, sm_80
    .extern .func (.param .b32 r) vprintf(.param .b64 a);
    .global .b8 table[2] = {1, 2};
    .func (.reg .b32 r) helper() { ret; }
    .visible .entry main() .maxntid 64, 1, 1 .pragma "nounroll"; { // }
      { .pragma "}"; } ret; })";
  EXPECT_EQ(read_ptx_header(File(Bytes(text))).value().target, Arch{80});
  EXPECT_THAT(map_to(ptx_functions(Bytes(text)), &Function::name), ElementsAre("helper", "main"));
  EXPECT_THAT([&] { ptx_functions(Bytes(text).slice(0, text.size() - 1)); },
              damaged("ends inside a block"));
}

TEST(Contents, EveryTruncationIsDamage) {
  for (const std::string& whole :
       {forge_library({"80/lz4 ptx80/zstd", "90"}), forge_fatbin("80 90/zstd"), forge_cubin("90")})
    for (size_t size = 2; size < whole.size(); ++size)
      ASSERT_THROW(contents_of(whole.substr(0, size)), Malformed) << size;
  const std::string archive = read_file(fixture("libscale.a"));
  for (size_t size = 9; size < archive.size() - 1; size += size < 700 ? 1 : 97)
    ASSERT_THROW(contents_of(archive.substr(0, size)), Malformed) << size;
}

TEST(Contents, ZeroedGpuCodeIsDamage) {
  EXPECT_THAT(
      [] {
        contents_of(forge_elf({{".nv_fatbin", std::string(64, '\0')}}));
      },
      damaged("zeros"));
}

TEST(Contents, CorruptInputGivesFatbinsWithinTheFileOrAnOffset) {
  const Strings seeds{forge_library({"80/lz4 ptx80/zstd lto80"}),
                      forge_elf({{".data", forge_cubin("80") + zstd_frame(forge_cubin("120"))}}),
                      read_file(fixture("scale.sm_100f.cubin")), read_file(fixture("libscale.a")),
                      read_file(fixture("scale.ptx"))};
  for_all(4000, [&](Dice& dice) {
    const std::string bytes = dice.mutate(dice.pick(seeds));
    try {
      for (const Fatbin& fatbin : contents_of(bytes).fatbins)
        require(fits(fatbin.offset, fatbin.size, bytes.size()), "a fatbin lies outside the file");
    } catch (const Malformed& error) {
      require(std::string_view(error.what()).starts_with("at offset 0x"), error.what());
    }
  });
}

}  // namespace
}  // namespace cuvet::test
