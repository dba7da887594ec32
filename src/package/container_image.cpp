#include "package/container_image.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/text.h"
#include "package/memory_tree.h"
#include "text/nesting.h"

namespace cuvet {
namespace {

using Document = nlohmann::json;

constexpr size_t most_images = 64;
constexpr size_t most_layers = 512;

struct Manifest {
  std::string name;
  std::string config;
  std::vector<std::string> layers;
};

// What makes a layout unusable.
struct BadLayout : Error {
  using Error::Error;
};

Document read_document(const Tree& layout, const std::string& path) {
  const auto text = layout.text_of(path);
  if (!text) throw BadLayout("in {}: the file is missing", path);
  try {
    require_shallow_json(*text);
    return Document::parse(*text);
  } catch (const Malformed& error) {
    throw BadLayout("in {}, {}", path, error.what());
  } catch (const Document::parse_error& error) {
    throw BadLayout("in {}, at offset {:#x}: the JSON is invalid", path, error.byte);
  }
}

std::string blob_path(const Document& descriptor) {
  return rooted_path("/blobs/" + replace_all(descriptor.at("digest").get<std::string>(), ":", "/"));
}

std::vector<Manifest> read_docker_manifests(const Tree& layout) {
  return map_to(read_document(layout, "/manifest.json"), [](const Document& image) {
    const auto in_layout = [](const Document& path) {
      return rooted_path(path.get<std::string>());
    };
    const Document tags = image.value("RepoTags", Document());
    return Manifest{tags.empty() ? "" : tags.at(0).get<std::string>(),
                    in_layout(image.at("Config")), map_to(image.at("Layers"), in_layout)};
  });
}

std::vector<Manifest> read_oci_manifests(const Tree& layout) {
  std::vector<Manifest> manifests;
  std::vector<std::pair<std::string, std::string>> ahead{{"/index.json", ""}};  // Path and name.
  std::set<std::string> seen;
  for (size_t next = 0; next < ahead.size() && manifests.size() <= most_images; ++next) {
    const auto [path, name] = ahead[next];
    const Document document = read_document(layout, path);
    if (document.contains("layers"))
      manifests.push_back(
          {name, blob_path(document.at("config")), map_to(document.at("layers"), blob_path)});
    for (const Document& entry : document.value("manifests", Document())) {
      // An index names attestations too, and platforms that were not pulled.
      const Document platform = entry.value("platform", Document::object());
      if (platform.value("os", "linux") != "linux" || !seen.insert(blob_path(entry)).second ||
          (!platform.empty() && !layout.is_file(blob_path(entry))))
        continue;
      const std::string tag = entry.value("annotations", Document::object())
                                  .value("org.opencontainers.image.ref.name", name);
      ahead.emplace_back(blob_path(entry),
                         platform.empty() ? tag : tag + "@" + platform.value("architecture", ""));
    }
  }
  return manifests;
}

// Whiteouts hide what lower layers hold, so they go first wherever they stand in the layer.
void apply_layer(MemoryTree& tree, const std::vector<Member>& members) {
  for (const Member& member : members) {
    std::string_view name = file_name(member.path);
    const std::string folder(parent_path(member.path));
    if (name == ".wh..wh..opq")
      tree.clear_folder(folder);
    else if (consume(name, ".wh."))
      tree.remove(join_path(folder, name));
  }
  for (const Member& member : members)
    if (!file_name(member.path).starts_with(".wh.")) tree.add(member);
}

void read_config(Input& input, const Document& document) {
  const Document config = document.value("config", Document());
  if (!config.is_object()) return;
  for (const Document& entry : config.value("Env", Document())) {
    const auto assignment = entry.get<std::string>();
    if (const size_t equals = assignment.find('='); equals != std::string::npos)
      input.variables[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  if (const Document folder = config.value("WorkingDir", Document()); folder.is_string())
    input.working_folder = rooted_path(folder.get<std::string>());
  for (const char* key : {"Cmd", "Entrypoint"})
    if (const Document words = config.value(key, Document()); words.is_array() && !words.empty())
      input.command = words[0].get<std::string>();
}

Input empty_image(std::shared_ptr<const Tree> tree, const std::string& shown_as) {
  return {
      .kind = Input::Kind::image, .tree = std::move(tree), .roots = {{"/", "/", shown_as, true}}};
}

Input open_image(const Tree& layout, const Manifest& manifest, const std::string& shown_as) {
  if (manifest.layers.size() > most_layers)
    throw BadLayout("in its manifest: it is over the limit of {} layers", most_layers);
  uint64_t packed_size = 0;
  std::set<std::string> counted;
  const auto files = map_to(manifest.layers, [&](const std::string& path) {
    const auto found = layout.resolve(path);
    if (!found || found->node.kind != NodeKind::file)
      throw BadLayout("in {}: the layer is missing", path);
    if (counted.insert(found->path).second) packed_size += found->node.size;
    return layout.open(found->path);
  });
  Budget budget(packed_size);
  std::vector<Members> layers(files.size());
  parallel_for(files.size(), [&](size_t i) { layers[i] = read_members(files[i], budget); });

  const auto tree = std::make_shared<MemoryTree>();
  Input input = empty_image(tree, shown_as);
  read_config(input, read_document(layout, manifest.config));
  for (size_t i = 0; i < layers.size(); ++i) {
    try {
      apply_layer(*tree, layers[i].members);
    } catch (const Error& error) {
      layers[i].damage = error.what();
    }
    if (layers[i].damage)
      input.damaged.push_back({shown_as, fmt::format("in layer {}, {}", i + 1, *layers[i].damage)});
  }
  return input;
}

}  // namespace

bool is_image_layout(const Tree& layout) {
  if (layout.is_file("/oci-layout") && layout.is_file("/index.json")) return true;
  const std::string manifest = layout.text_of("/manifest.json").value_or("");
  return contains(manifest, "\"Layers\"") && contains(manifest, "\"Config\"");
}

std::vector<Input> open_images(const Tree& layout, const std::string& shown_as) {
  Input damaged = empty_image(std::make_shared<MemoryTree>(), shown_as);
  try {
    const auto manifests = layout.is_file("/manifest.json") ? read_docker_manifests(layout)
                                                            : read_oci_manifests(layout);
    if (manifests.empty() || manifests.size() > most_images)
      throw BadLayout("in its index: it must name 1 to {} Linux images", most_images);
    return map_to(manifests, [&](const Manifest& manifest) {
      return open_image(layout, manifest,
                        manifests.size() == 1 ? shown_as : shown_as + ":" + manifest.name);
    });
  } catch (const BadLayout& error) {
    damaged.damaged.push_back({shown_as, error.what()});
  } catch (const Document::exception& error) {
    damaged.damaged.push_back({shown_as, fmt::format("in a manifest: {}", error.what())});
  }
  return {damaged};
}

}  // namespace cuvet
