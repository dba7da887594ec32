#include "binary/ptx_interface.h"

#include "base/text.h"
#include "binary/ptx_lexer.h"

namespace cuvet {
namespace {

class PtxInterfaceReader {
 public:
  explicit PtxInterfaceReader(Bytes text) : lexer_(text) {}

  PtxInterface read() {
    PtxInterface found;
    bool external = false;
    for (advance(); !token_.empty();) {
      if (token_ == ".entry") {
        KernelResources kernel = read_kernel();
        if (token_ == "{") found.kernels.push_back(std::move(kernel));
      } else if (!external && (token_ == ".global" || token_ == ".const")) {
        const bool constant = token_ == ".const";
        const Variable variable = read_variable();
        found.globals.push_back({std::string(variable.name), variable.size, constant});
      } else {
        if (token_ == "{") lexer_.skip_block();
        external = token_ == ".extern";
        advance();
      }
    }
    return found;
  }

 private:
  struct Variable {
    std::string_view name;
    uint64_t size = 0;
    uint64_t alignment = 0;
  };

  void advance() { token_ = lexer_.next(); }

  uint64_t next_number() {
    advance();
    const auto number = token_.starts_with("0x") ? parse_number<uint64_t>(token_.substr(2), 16)
                                                 : parse_number<uint64_t>(token_);
    advance();
    return number.value_or(0);
  }

  // `.param .align 8 .b8 name[24]`, from its first word.
  Variable read_variable() {
    Variable variable;
    uint64_t lanes = 1;
    bool of_pointee = false;
    for (advance(); token_.starts_with('.');) {
      if (token_ == ".align") {
        const uint64_t alignment = next_number();
        if (!of_pointee) variable.alignment = alignment;
        continue;
      }
      if (token_ == ".attribute")
        while (!token_.empty() && token_ != ")") advance();
      of_pointee |= token_.starts_with(".ptr");
      if (const auto number =
              parse_number<uint64_t>(token_.substr(std::min<size_t>(2, token_.size()))))
        token_[1] == 'v' ? lanes = *number : variable.size = *number / 8;
      advance();
    }
    variable.size *= lanes;
    variable.alignment = std::max<uint64_t>({variable.alignment, variable.size, 1});
    variable.name = token_;
    for (advance(); token_ == "["; advance()) variable.size *= next_number();
    return variable;
  }

  Dim3 read_shape() {
    Dim3 shape;
    for (uint32_t* axis : {&shape.x, &shape.y, &shape.z}) {
      *axis = next_number();
      if (token_ != ",") break;
    }
    return shape;
  }

  // Stops at the body, or at the end of a declaration that has none.
  KernelResources read_kernel() {
    KernelResources kernel{.name = std::string(lexer_.next())};
    for (advance(); token_ != "{" && token_ != ";";) {
      if (token_.empty()) throw Malformed(lexer_.offset(), "the PTX ends inside a declaration");
      if (token_ == ".param") {
        const Variable parameter = read_variable();
        const auto offset =
            static_cast<uint32_t>(round_up(kernel.parameter_bytes, parameter.alignment));
        kernel.parameters.push_back({offset, static_cast<uint32_t>(parameter.size)});
        kernel.parameter_bytes = offset + parameter.size;
      } else if (token_ == ".maxntid") {
        kernel.max_threads = read_shape();
      } else if (token_ == ".reqntid") {
        kernel.required_threads = read_shape();
      } else if (token_ == ".reqnctapercluster") {
        kernel.cluster = read_shape();
      } else {
        if (token_ == ".pragma")  // Its semicolon does not end a declaration.
          while (!token_.empty() && token_ != ";") advance();
        advance();
      }
    }
    return kernel;
  }

  PtxLexer lexer_;
  std::string_view token_;
};

}  // namespace

PtxInterface read_ptx_interface(Bytes text) { return PtxInterfaceReader(text).read(); }

}  // namespace cuvet
