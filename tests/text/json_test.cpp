#include "text/json.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "text/key_lists.h"

namespace cuvet::test {
namespace {

TEST(JsonValue, IsWrittenAsAnotherLibraryWritesIt) {
  const std::string text = R"({"text": "\"\\/\b\f\n\r\t\u0000\u001b\u007f é 😀", "none": null,
      "numbers": [0, -1, 18446744073709551615, -9223372036854775808, 2.0, -0.25, 1e-7, 1e300],
      "empty": [[], {}, ""], "nested": {"z": true, "a": [false, {"b": 1}]}})";
  const auto theirs = nlohmann::ordered_json::parse(text);
  EXPECT_EQ(json_text(Json::parse(text)), theirs.dump(2, ' ', true) + "\n");
  EXPECT_EQ(json_line(Json::parse(text)), theirs.dump(-1, ' ', true));
}

TEST(JsonValue, IsBuiltFromPlainValues) {
  Json json{{"arch", Arch{90}}, {"odd", Json::array({NAN, "a\xff"})}, {"one", {{"b", true}}}};
  json["sizes"] = std::map<std::string, std::vector<int>>{{"x", {1, -2}}};
  json["list"].push_back(or_null(std::optional<int>()));
  json.update({{"arch", Version{13, 0}}});
  EXPECT_EQ(json_line(json), R"({"arch":"13.0","odd":[null,"a\ufffd"],"one":{"b":true},)"
                             R"("sizes":{"x":[1,-2]},"list":[null]})");
}

TEST(JsonValue, AFieldOfTheWrongKindIsNamed) {
  using key_lists::field;
  const Json json = Json::parse(R"({"big": 300, "less": -1, "half": 0.5, "list": [1]})");
  EXPECT_EQ(field<int>(json, "big"), 300);
  EXPECT_EQ(field<std::optional<int>>(json, "absent"), std::nullopt);
  for (const char* key : {"big", "less", "half", "list"})
    EXPECT_THAT([&] { field<uint8_t>(json, key); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(key)));
  EXPECT_THROW(key_lists::rows(json, "list"), Error);
  EXPECT_THROW(key_lists::needed(json, "absent"), Error);
  EXPECT_THROW(Json::parse("[1] 2"), Malformed);
}

}  // namespace
}  // namespace cuvet::test
