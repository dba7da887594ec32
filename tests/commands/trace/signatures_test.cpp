// The recorder's table of calls, against the parameter structs in NVIDIA's headers.
#include "recorder/signatures.cpp"

#include "base/text.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

// Whether a member such as "CUstream hStream" is what a letter of a signature says.
bool member_suits(std::string_view member, char letter) {
  const std::map<char, Strings> types{
      {'s', {"CUstream ", "cudaStream_t "}},
      {'e', {"CUevent ", "cudaEvent_t "}},
      {'g', {"CUgraph "}},
      {'x', {"CUgraphExec ", "cudaGraphExec_t "}},
      {'m', {"CUmodule ", "CUlibrary "}},
      {'k', {"CUfunction ", "CUkernel "}},
      {'d', {"CUdeviceptr "}},
      {'p', {"void *"}},
      {'h', {"const void *func"}},
      {'n', {"const char *name", "const char *symbol"}},
      {'f', {"const char *f"}},
      {'c', {"const void *"}},
      {'z', {"size_t bytesize"}},
      {'y', {"unsigned int sharedMemBytes"}},
      {'w', {"size_t sharedMem"}},
      {'l', {"const CUlaunchConfig *"}},
      {'r', {"const cudaLaunchConfig_t *"}},
      {',', {"int ", "unsigned ", "enum ", "CUfunction_attribute "}},
      {'.', {"size_t ", "CUdeviceptr ", "CUmemoryPool "}}};
  const bool is_out = letter >= 'A' && letter <= 'Z';
  if (letter == '.' && contains(member, "*")) return true;
  for (const std::string& type : types.at(is_out ? letter | 0x20 : letter))
    if (consume(member, type)) return letter == ',' || member.starts_with('*') == is_out;
  return false;
}

TEST(TraceSignatures, AgreeWithNvidiasHeaders) {
  const std::string folder = read_file(fixture("trace/cupti_include.txt"));
  const std::string headers = read_file(folder + "/generated_cuda_meta.h") +
                              read_file(folder + "/generated_cuda_runtime_api_meta.h");
  std::set<std::string_view> checked;
  constexpr std::string_view opening = "typedef struct ";
  for (size_t at = 0; (at = headers.find(opening, at)) != std::string::npos;) {
    at += opening.size();
    const std::string_view text(&headers[at], headers.find('}', at) - at);
    const std::string_view name = text.substr(0, text.find(' '));
    const recorder::Signature signature = recorder::signature_of(name);
    // CUDA 3.1's calls, with 32-bit addresses, are in no program of today.
    if (contains(text, "_v1 ") || (contains(text, "unsigned int bytesize"))) continue;

    const auto members = split(text.substr(text.find('{') + 1), ";");
    size_t next = 0;
    for (const char letter : signature.parameters) {
      const std::string_view member = trim(members.at(next++));
      if (letter == '#') {
        EXPECT_TRUE(contains(member, " gridDim")) << name;
        next += member.starts_with("dim3") ? 1 : 5;
      } else {
        EXPECT_TRUE(member_suits(member, letter)) << name << ": " << member << " is no " << letter;
      }
    }
    checked.insert(signature.name);
  }
  for (const recorder::Signature& signature : recorder::signatures) {
    if (signature.parameters.empty() || contains(signature.name, "EGL")) continue;
    EXPECT_TRUE(checked.contains(signature.name)) << signature.name;
  }
}

}  // namespace
}  // namespace cuvet::test
