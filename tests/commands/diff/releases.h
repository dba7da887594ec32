// Builds an old and a new release of a small library.
#pragma once

#include <fmt/format.h>

#include "support/sandbox.h"

namespace cuvet::test {

// One side of a text in which `[[old|new]]` marks what differs.
inline std::string side_of(std::string text, bool is_new) {
  for (size_t at = 0; (at = text.find("[[", at)) != std::string::npos;) {
    const size_t bar = text.find('|', at);
    const size_t end = text.find("]]", bar);
    text.replace(at, end + 2 - at,
                 is_new ? text.substr(bar + 1, end - bar - 1) : text.substr(at + 2, bar - at - 2));
  }
  return text + "\n";
}

class Diff : public Sandbox {
 protected:
  // Makes old/libapi.so and new/libapi.so, beside their api.h.
  void build(const std::string& header, const std::string& source,
             const std::string& compiler = "gcc -g") const {
    const char* name = compiler.find("++") == std::string::npos ? "lib.c" : "lib.cpp";
    for (const std::string side : {"old", "new"}) {
      write(side + "/api.h", side_of(header, side == "new"));
      write(side + "/" + name, "#include \"api.h\"\n" + side_of(source, side == "new"));
      std::string command = side_of(compiler, side == "new");
      command.pop_back();
      must(fmt::format("cd {} && {} -w -shared -fPIC -nostdlib {} -o libapi.so", side, command,
                       name));
    }
  }

  Reported compare(const std::string& flags = "") const {
    return report("diff old/libapi.so new/libapi.so " + flags);
  }

  // `Point` grows and `dropped` goes; `steady` is untouched.
  void build_broken(const std::string& compiler = "gcc -g") const {
    build(
        "struct Point { [[|int z;]] int x; }; struct Line { struct Point* ends; };"
        "int length(struct Line*); int steady(int);",
        "int length(struct Line* l) { return l->ends->x; } int steady(int a) { return a; }"
        "[[int dropped(void) { return 1; }|]]",
        compiler);
  }
};

}  // namespace cuvet::test
