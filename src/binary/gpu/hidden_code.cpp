#include "binary/gpu/hidden_code.h"

#include "base/parallel.h"
#include "binary/gpu/cubin.h"
#include "binary/gpu/fatbin.h"
#include "binary/gpu/unpack.h"
#include "binary/gpu/zstd_frame.h"

namespace cuvet {
namespace {

constexpr std::string_view runtime_marker = "cudaErrorInsufficientDriver";
constexpr uint64_t scan_chunk = 64 * kib;
constexpr uint64_t scan_block = 256;
constexpr uint64_t scan_overlap = 32;  // Longer than any signature.
constexpr uint64_t longest_cubin_start = 4 * mib;
constexpr uint64_t most_rereading = 16;

// Whether a signature may start in this block, judged by two bytes of each. Free of branches, so
// that the compiler turns it into vector code: almost all the scan's time is spent here.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
[[gnu::target_clones("avx2", "default")]]
#endif
bool may_hold_signature(const char* block) {
  const auto pair = [block](uint64_t at, std::string_view signature, size_t a, size_t b) {
    return static_cast<uint8_t>(block[at + a] == signature[a]) &
           static_cast<uint8_t>(block[at + b] == signature[b]);
  };
  uint8_t found = 0;
  for (uint64_t at = 0; at < scan_block; ++at)
    found |= pair(at, fatbin_magic, 1, 3) | pair(at, elf_magic, 0, 3) | pair(at, zstd_magic, 1, 3) |
             pair(at, runtime_marker, 9, 21);
  return found != 0;
}

Fatbin bare_fatbin(const File& region, Codec codec, uint64_t size) {
  const Image image{.kind = ImageKind::cubin,
                    .codec = codec,
                    .offset = region.origin(),
                    .stored_size = region.size(),
                    .size = size,
                    .entry_offset = region.origin(),
                    .entry_size = region.size()};
  require_plausible_size(image);
  return {.offset = region.origin(), .size = region.size(), .bare = true, .images = {image}};
}

class Scan {
 public:
  explicit Scan(const File& region) : region_(region) {}

  HiddenCode run() {
    Buffer buffer;
    for (uint64_t at = 0; at < region_.size();)
      at = scan(region_.read_up_to(at, scan_chunk + scan_overlap, buffer).view(), at);
    identify_frames();
    return std::move(found_);
  }

 private:
  // Returns where to go on.
  uint64_t scan(std::string_view chunk, uint64_t start) {
    const uint64_t end = std::min(chunk.size(), scan_chunk);
    uint64_t at = 0;
    while (at < end) {
      const uint64_t block_end = at + scan_block;
      if (block_end + scan_overlap <= chunk.size() && !may_hold_signature(&chunk[at]))
        at = block_end;
      while (at < std::min(block_end, end)) {
        at += examine(chunk.substr(at), start + at);
        if (cubin_bytes_read_ > most_rereading * region_.size())
          throw Malformed(region_.origin() + start + at,
                          "false cubins overlap, over the limit of {} deep", most_rereading);
      }
    }
    return start + at;
  }

  // Returns how many bytes that dealt with.
  uint64_t examine(std::string_view here, uint64_t at) {
    try {
      switch (here[0]) {
        case fatbin_magic[0]: return here.starts_with(fatbin_magic) ? take_container(at) : 1;
        case elf_magic[0]: return here.starts_with(elf_magic) ? take_cubin(at) : 1;
        case zstd_magic[0]: return here.starts_with(zstd_magic) ? take_frame(at) : 1;
        case runtime_marker[0]: found_.has_runtime_marker |= here.starts_with(runtime_marker);
      }
      return 1;
    } catch (const Malformed& mismatch) {
      // Going on from where it failed reads no chain of headers twice.
      const uint64_t reached = mismatch.offset() - region_.origin();
      return reached > at && reached < region_.size() ? reached - at : 1;
    }
  }

  uint64_t keep(Fatbin fatbin) {
    found_.fatbins.push_back(std::move(fatbin));
    return found_.fatbins.back().size;
  }

  uint64_t take_container(uint64_t at) {
    Fatbin fatbin = read_fatbin(region_, at);
    return fatbin.images.empty() ? 1 : keep(std::move(fatbin));
  }

  uint64_t take_cubin(uint64_t at) {
    const auto header = region_.read<Elf64_Ehdr>(at);
    if (!is_cubin_header(header) || header.e_shnum == 0) return 1;
    const File cubin = region_.window(at, Elf::end_of_tables(header), "a cubin");
    cubin_bytes_read_ += cubin.size();
    return keep(read_bare_cubin(cubin));
  }

  uint64_t take_frame(uint64_t at) {
    const auto frame = measure_zstd_frame(region_, at);
    if (!frame) return 1;
    const uint64_t size = keep(bare_fatbin(region_.window(at, frame->stored_size, "a zstd frame"),
                                           Codec::zstd, frame->content_size));
    frames_.push_back(found_.fatbins.size() - 1);  // Only now: its size may have been refused.
    return size;
  }

  // Only the start of each frame is unpacked, and that is still the costliest step.
  void identify_frames() {
    uint64_t work = 0;
    for (const size_t index : frames_)
      work += std::min(found_.fatbins[index].images[0].size, longest_cubin_start);
    if (work > std::max(largest_image, region_.size() * largest_expansion))
      throw Malformed(region_.origin(), "its zstd frames unpack to over the limit of {} to 1",
                      largest_expansion);
    parallel_for(frames_.size(), [&](size_t i) {
      std::vector<Image>& images = found_.fatbins[frames_[i]].images;
      Image& image = images[0];
      try {
        const File frame = region_.window(image.offset - region_.origin(), image.stored_size, {});
        peek_zstd(frame, std::min(image.size, longest_cubin_start), [&](Bytes bytes) {
          const CubinStart start = read_cubin_start(bytes);
          image.arch = start.arch;
          image.toolkit = start.oldest_toolkit;
          return start.settled;
        });
      } catch (const Malformed&) {
        image.arch = {};
      }
      if (image.arch == Arch{}) images.clear();
    });
    std::erase_if(found_.fatbins, [](const Fatbin& fatbin) { return fatbin.images.empty(); });
  }

  const File& region_;
  HiddenCode found_;
  std::vector<size_t> frames_;
  uint64_t cubin_bytes_read_ = 0;
};

}  // namespace

HiddenCode find_hidden_code(const File& region) { return Scan(region).run(); }

Fatbin read_bare_cubin(const File& region) {
  Fatbin fatbin = bare_fatbin(region, Codec::none, region.size());
  Buffer buffer;
  const Cubin cubin(region.read_all(buffer));
  fatbin.images[0].arch = cubin.arch();
  fatbin.images[0].toolkit = cubin.toolkit().value_or(Version{});
  return fatbin;
}

}  // namespace cuvet
