#include "text/decoder.h"

#include <gmock/gmock.h>

namespace cuvet::test {
namespace {

using namespace std::string_literals;

TEST(Decoder, ReadsFilesAsPeopleSaveThem) {
  for (const std::string& raw :
       {"a=é\r\n"s, "a=é\r\r\n"s, "\xef\xbb\xbf"s + "a=é\r", "\xff\xfe"s + "a\0=\0\xe9\0\r\0\n\0"s,
        "\xfe\xff\0a\0=\0\xe9\0\n"s, "\xff\xfe\xff\xfe"s + "a\0=\0\xe9\0\n\0"s})
    EXPECT_EQ(decode_text(raw), "a=é\n");
  EXPECT_EQ(decode_text("a=\xe9"), "a=\xe9");
  EXPECT_EQ(decode_text("\xff\xfe\x3d\xd8\x00\xde\x3d\xd8"s), "😀\ufffd");
}

TEST(Decoder, APieceMayEndAnywhere) {
  const std::string raw = "\xff\xfe"s + "a\0\r\0\r\0\n\0\x3d\xd8\x00\xde\r\0b\0\r\0"s;
  for (size_t cut = 4; cut <= raw.size(); ++cut) {
    Decoder decoder;
    std::string text = raw.substr(0, cut);
    decoder.decode(text, 0, false);
    const size_t decoded = text.size();
    decoder.decode(text += raw.substr(cut), decoded, true);
    EXPECT_EQ(text, "a\n😀\nb\n") << cut;
  }
}

}  // namespace
}  // namespace cuvet::test
