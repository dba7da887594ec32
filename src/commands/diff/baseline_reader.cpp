#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/encoding.h"
#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "commands/diff/baseline.h"
#include "commands/diff/baseline_format.h"
#include "text/nesting.h"

namespace cuvet {
namespace {

// The format has none, and casting a huge one to an integer is undefined.
bool holds_float(const nlohmann::json& json) {
  return json.is_structured() ? any_of(json, holds_float) : json.is_number_float();
}

// An object of the file. An absent key has its default value, and an Error names a bad one.
class BaselineRow {
 public:
  explicit BaselineRow(const nlohmann::json& json) : json_(json) {
    if (!json.is_object()) throw Error("a list holds a {} in place of an object", json.type_name());
  }

  template <class T>
  std::optional<T> find(const char* key) const {
    if (!json_.contains(key)) return std::nullopt;
    try {
      if (!holds_float(json_[key])) return json_[key].template get<T>();
    } catch (const nlohmann::json::exception&) {
      // Its text does not name the key.
    }
    throw Error("'{}' has a value of the wrong kind", key);
  }

  template <class T>
  T get(const char* key) const {
    return find<T>(key).value_or(T());
  }

  std::string text(const char* key) const { return get<std::string>(key); }
  uint64_t number(const char* key) const { return get<uint64_t>(key); }

  std::string need(const char* key) const {
    auto value = find<std::string>(key);
    if (!value) throw Error("'{}' is missing", key);
    return *std::move(value);
  }

  template <class Enum>
  Enum word(const char* key, std::span<const std::string_view> words) const {
    const std::string value = find<std::string>(key).value_or(std::string(words[0]));
    const auto found = std::ranges::find(words, value);
    if (found == words.end()) throw Error("'{}' cannot be '{}'", key, value);
    return static_cast<Enum>(found - words.begin());
  }

  std::optional<Dim3> shape(const char* key) const {
    const auto axes = find<std::array<uint32_t, 3>>(key);
    return axes ? std::optional(Dim3{(*axes)[0], (*axes)[1], (*axes)[2]}) : std::nullopt;
  }

  std::vector<BaselineRow> rows(const char* key) const {
    if (!json_.contains(key)) return {};
    if (!json_[key].is_array()) throw Error("'{}' is not a list", key);
    return map_to(json_[key], [](const nlohmann::json& item) { return BaselineRow(item); });
  }

 private:
  const nlohmann::json& json_;
};

class StoredTypes {
 public:
  explicit StoredTypes(std::vector<BaselineRow> rows) : rows_(std::move(rows)) {
    for (const BaselineRow& row : rows_)
      if (!ids_.emplace(row.need("id"), ids_.size() + 1).second)
        throw Error("type '{}' is there twice", row.need("id"));
  }

  TypeId id(const std::string& label) const {
    const TypeId* found = lookup(ids_, label);
    if (found == nullptr) throw Error("type '{}' is used and not defined", label);
    return *found;
  }

  TypeGraph graph() const {
    TypeGraph types{Type()};
    for (const BaselineRow& row : rows_) types.push_back(type_of(row));
    return types;
  }

 private:
  Type type_of(const BaselineRow& row) const {
    Type type{.kind = row.word<Type::Kind>("kind", baseline::type_kinds),
              .name = row.find<std::string>("name").value_or(row.need("id")),
              .size = row.number("size"),
              .alignment = row.number("alignment"),
              .count = row.number("count"),
              .variadic = row.get<bool>("variadic"),
              .incomplete = row.get<bool>("incomplete"),
              .standard = row.get<bool>("standard"),
              .passing = row.word<Type::Passing>("passing", baseline::passings),
              .exposure = row.word<Type::Exposure>("exposure", baseline::exposures)};
    if (const auto target = row.find<std::string>("target")) type.target = id(*target);
    for (const std::string& label : row.get<std::vector<std::string>>("parameters"))
      type.parameters.push_back(id(label));
    for (const BaselineRow& item : row.rows("members"))
      type.members.push_back({item.need("name"), id(item.need("type")), item.number("bit"),
                              item.number("width"),
                              item.word<RecordMember::Role>("role", baseline::roles)});
    for (const BaselineRow& item : row.rows("values"))
      type.enumerators.push_back({item.need("name"), item.get<int64_t>("value")});
    for (const BaselineRow& item : row.rows("virtuals"))
      type.virtuals.push_back({item.need("name"), item.number("slot"), id(item.need("type"))});
    return type;
  }

  std::vector<BaselineRow> rows_;
  std::unordered_map<std::string, TypeId> ids_;
};

template <class T>
T parsed_as(const std::string& text, std::string_view what) {
  const auto value = T::parse(text);
  if (!value) throw Error("'{}' is not {}", text, what);
  return *value;
}

Format format_named(const std::string& name) {
  for (int i = static_cast<int>(Format::shared_library); i <= static_cast<int>(Format::ptx); ++i)
    if (to_string(static_cast<Format>(i)) == name) return static_cast<Format>(i);
  throw Error("'format' cannot be '{}'", name);
}

GpuInterface gpu_side_of(const BaselineRow& library) {
  GpuInterface gpu{.sizes = library.get<std::map<std::string, uint64_t>>("code_sizes"),
                   .has_kernels = library.get<bool>("kernels_read"),
                   .gap = library.text("kernel_gap")};
  for (const BaselineRow& row : library.rows("gpus"))
    gpu.support[parsed_as<Arch>(row.need("arch"), "an architecture")] = {
        row.need("verdict"), row.find<int>("oldest_driver")};
  for (const BaselineRow& kernel : library.rows("kernels"))
    for (const BaselineRow& row : kernel.rows("builds"))
      gpu.kernels[kernel.need("name")][row.need("target")] = {
          .parameters = row.get<decltype(KernelBuild::parameters)>("parameters"),
          .max_threads = row.find<uint64_t>("max_threads"),
          .required_block = row.shape("required_block"),
          .cluster = row.shape("cluster"),
          .registers = row.find<uint32_t>("registers"),
          .stack = row.find<uint32_t>("stack"),
          .spills = row.find<uint32_t>("spills"),
          .shared = row.number("shared")};
  for (const BaselineRow& row : library.rows("globals"))
    gpu.globals[row.need("name")] = row.number("size");
  return gpu;
}

Interface interface_of(const BaselineRow& row) {
  const StoredTypes types(row.rows("types"));
  Interface library{.name = row.need("name"),
                    .path = row.need("name"),
                    .format = format_named(row.need("format")),
                    .machine = row.text("machine"),
                    .soname = row.text("soname"),
                    .needed = row.get<std::vector<std::string>>("needed"),
                    .string_abi = row.text("string_abi"),
                    .versions = row.get<std::vector<std::string>>("versions"),
                    .types = types.graph(),
                    .types_from = row.text("types_from"),
                    .type_gap = row.text("type_gap"),
                    .gpu = gpu_side_of(row)};
  for (const auto& [name, version] : row.get<std::map<std::string, std::string>>("floors"))
    library.floors[name] = parsed_as<Version>(version, "a version");
  for (const BaselineRow& item : row.rows("exports")) {
    const auto type = item.find<std::string>("type");
    library.exports.push_back(
        {.name = item.need("name"),
         .version = item.text("version"),
         .hidden_version = item.get<bool>("hidden"),
         .kind = item.word<Export::Kind>("kind", baseline::export_kinds),
         .standing = item.word<Export::Standing>("standing", baseline::standings),
         .size = item.number("size"),
         .type = type ? std::optional(types.id(*type)) : std::nullopt});
  }
  sort_by(library.exports, [](const Export& e) { return std::tie(e.name, e.version); });
  for (const BaselineRow& item : row.rows("declared"))
    library.declared.push_back(types.id(item.need("type")));
  return library;
}

std::vector<Interface> parse_baseline(const std::string& text) {
  require_shallow_json(text);
  const auto json = nlohmann::json::parse(text);
  const BaselineRow root(json);
  if (root.text("kind") != baseline::signature) throw Error("`diff --save` did not write it");
  if (const auto version = root.find<int>("version"); version != baseline::version)
    throw Error("it is of version {}, and this cuvet reads version {}", version.value_or(0),
                baseline::version);
  auto libraries = map_to(root.rows("libraries"), interface_of);
  if (libraries.empty()) throw Error("it lists no library");
  return libraries;
}

}  // namespace

bool is_baseline(const std::string& path) {
  try {
    Buffer buffer;
    return trim(decode_text(File::open(path).read_up_to(0, 256, buffer).view())).starts_with('{');
  } catch (const Error&) {
    return false;  // A folder, perhaps. If it is missing, the scan says so.
  }
}

std::vector<Interface> read_baseline(const std::string& path) {
  constexpr uint64_t largest_baseline = 512 * mib;
  try {
    const File file = File::open(path);
    if (file.size() > largest_baseline) throw Error("it is over the limit of 512 MiB");
    Buffer buffer;
    return parse_baseline(decode_text(file.read_all(buffer).view()));
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();  // After "[json.exception.NAME] ".
    throw Error("{}: not a valid baseline: {}", path,
                shortened(cause.substr(cause.find(' ') + 1), 200));
  } catch (const Error& error) {
    throw Error("{}: not a valid baseline: {}", path, error.what());
  }
}

}  // namespace cuvet
