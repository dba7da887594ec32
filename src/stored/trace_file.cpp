// A trace as JSON. Each struct lists its keys once, for reading and for writing. Empty values are
// left out, and unknown keys are passed over.
#include "base/file.h"
#include "base/lists.h"
#include "stored/stored_json.h"
#include "stored/trace.h"

namespace cuvet {
namespace {
namespace trace_format {

constexpr int version = 1;
constexpr std::string_view kind = "cuvet-trace";
constexpr uint64_t largest_file = 256 * mib;

template <class T, class Of>
concept A = std::same_as<std::remove_const_t<T>, Of>;

void keys(A<TracedCaller> auto& it, auto&& key) {
  key("file", it.file), key("function", it.function), key("source", it.source);
  key("line", it.line);
}
void keys(A<TracedSite> auto& it, auto&& key) { key("call", it.call), key("callers", it.callers); }
void keys(A<TracedGpu> auto& it, auto&& key) {
  key("name", it.name), key("arch", it.arch), key("multiprocessors", it.multiprocessors);
}
void keys(A<TracedLibrary> auto& it, auto&& key) {
  key("name", it.name), key("path", it.path), key("predicted", it.predicted);
  key("found_through", it.found_through);
}
void keys(A<TracedFile> auto& it, auto&& key) {
  key("path", it.path), key("soname", it.soname), key("layout", it.layout), key("used", it.used);
  key("modules", it.modules), key("toolkit", it.toolkit), key("slim_record", it.slim_record);
}
void keys(A<Image> auto& it, auto&& key) {
  key("kind", it.kind), key("arch", it.arch), key("codec", it.codec), key("size", it.size);
  key("ptx_isa", it.ptx_isa), key("toolkit", it.toolkit);
}
void keys(A<TracedModule> auto& it, auto&& key) {
  key("path", it.path), key("images", it.images), key("used", it.used);
}
void keys(A<TracedKernel> auto& it, auto&& key) {
  key("name", it.name), key("module", it.module), key("launches", it.launches);
}
void keys(A<Dim3> auto& it, auto&& key) { key("x", it.x), key("y", it.y), key("z", it.z); }
void keys(A<TracedShape> auto& it, auto&& key) {
  key("grid", it.grid), key("block", it.block), key("dynamic_shared", it.dynamic_shared);
  key("static_shared", it.static_shared), key("registers", it.registers);
}
void keys(A<TracedFailure> auto& it, auto&& key) {
  key("site", it.site), key("code", it.code), key("inner_call", it.inner_call);
  key("inner_code", it.inner_code), key("gpu", it.gpu), key("module", it.module);
  key("symbol", it.symbol), key("launch", it.launch), key("max_threads", it.max_threads);
  key("max_dynamic_shared", it.max_dynamic_shared), key("bytes", it.bytes);
  key("recent_kernels", it.recent_kernels), key("time", it.time), key("count", it.count);
}
void keys(A<TracedStaleUse> auto& it, auto&& key) {
  key("handle", it.handle), key("site", it.site), key("made", it.made);
  key("destroyed", it.destroyed), key("kernel", it.kernel), key("library", it.library);
  key("library_closed", it.library_closed), key("code", it.code), key("time", it.time);
  key("count", it.count);
}
void keys(A<TracedRemainder> auto& it, auto&& key) {
  key("handle", it.handle), key("site", it.site), key("made", it.made), key("live", it.live);
  key("bytes", it.bytes);
}
void keys(A<TracedWork> auto& it, auto&& key) {
  key("name", it.name), key("gpu", it.gpu), key("launch", it.launch), key("count", it.count);
  key("in_graphs", it.in_graphs), key("nanoseconds", it.nanoseconds), key("bytes", it.bytes);
}
void keys(A<TracedJit> auto& it, auto&& key) {
  key("compilations", it.compilations), key("cache_hits", it.cache_hits);
  key("cache_stores", it.cache_stores), key("nanoseconds", it.nanoseconds);
  key("cache_path", it.cache_path), key("cache_size", it.cache_size);
  key("cache_limit", it.cache_limit);
}
void keys(A<TracedProcess> auto& it, auto&& key) {
  key("pid", it.pid), key("program", it.program), key("arguments", it.arguments);
  key("variables", it.variables), key("driver", it.driver), key("cupti", it.cupti);
  key("problem", it.problem), key("forked", it.forked), key("exited", it.exited);
  key("gpus", it.gpus), key("libraries", it.libraries), key("modules", it.modules);
  key("kernels", it.kernels), key("failures", it.failures), key("stale_uses", it.stale_uses);
  key("remainders", it.remainders), key("work", it.work), key("sampled", it.sampled);
  key("timed_graph_launches", it.timed_graph_launches);
  key("graph_launches", it.graph_launches), key("jit", it.jit);
}
void keys(A<Trace> auto& it, auto&& key) {
  key("command", it.command), key("status", it.ending.code), key("signal", it.ending.signal);
  key("nanoseconds", it.nanoseconds), key("files", it.files);
  key("processes", it.processes);
}

template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept Parsed = A<T, Arch> || A<T, Version>;

template <class T>
Json encode(const T& value) {
  if constexpr (Optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (List<T>) {
    return map_to(value, encode<typename T::value_type>);
  } else if constexpr (Parsed<T> || A<T, Codec>) {
    return to_string(value);
  } else if constexpr (std::is_scalar_v<T> || A<T, std::string>) {
    return value;
  } else {
    // An absent key leaves the member as it is in a new struct.
    static const T fresh{};
    Json defaults = Json::object();
    keys(fresh, [&](const char* key, const auto& member) { defaults[key] = encode(member); });
    Json object = Json::object();
    keys(value, [&](const char* key, const auto& member) {
      if (Json json = encode(member); json != defaults[key]) object[key] = std::move(json);
    });
    return object;
  }
}

void expect(bool holds, std::string_view key, std::string_view what) {
  if (!holds) throw Error("its '{}' is not {}", key, what);
}

template <class T>
void decode(const Json& json, std::string_view key, T& value) {
  if constexpr (Optional<T>) {
    if (!json.is_null()) decode(json, key, value.emplace());
  } else if constexpr (List<T>) {
    expect(json.is_array(), key, "a list");
    for (const Json& item : json) decode(item, key, value.emplace_back());
  } else if constexpr (A<T, std::string>) {
    expect(json.is_string(), key, "text");
    value = json;
  } else if constexpr (Parsed<T>) {
    const auto parsed = json.is_string() ? T::parse(json.get<std::string>()) : std::nullopt;
    expect(parsed.has_value(), key, A<T, Arch> ? "an architecture" : "a version");
    value = *parsed;
  } else if constexpr (A<T, Codec>) {
    for (value = Codec::none; value != Codec::opaque && json != to_string(value);)
      value = static_cast<Codec>(static_cast<int>(value) + 1);
  } else if constexpr (A<T, bool>) {
    expect(json.is_boolean(), key, "true or false");
    value = json;
  } else if constexpr (std::is_scalar_v<T>) {
    expect((std::is_signed_v<T> ? json.is_number_integer() : json.is_number_unsigned()) &&
               json == Json(json.get<T>()),
           key, "a number in range");
    value = json;
  } else {
    expect(json.is_object(), key, "an object");
    keys(value, [&](const char* name, auto& member) {
      if (const auto found = json.find(name); found != json.end()) decode(*found, name, member);
    });
  }
}

void check_indexes(const Trace& trace) {
  for (const TracedFile& file : trace.files)
    expect(all_of(file.used, [&](uint32_t index) { return index < file.modules; }), "used",
           "a list of the file's modules");
  for (const TracedProcess& process : trace.processes) {
    const auto is_known = [&](const auto& it) {
      return !it.module || *it.module < process.modules.size();
    };
    expect(all_of(process.kernels, is_known) && all_of(process.failures, is_known), "module",
           "one of its modules");
  }
}

Trace parse(const File& file) {
  if (file.size() > largest_file) throw Error("it is larger than {} MiB", largest_file / mib);
  Buffer buffer;
  const Json json = parse_stored_json(file.read_all(buffer).view());
  if (!json.is_object() || json.value("kind", Json()) != kind)
    throw Error("it was not saved by `cuvet trace --save`");
  if (const Json stated = json.value("version", Json()); stated != version)
    throw Error("it is of version {}, and this cuvet reads version {}",
                stated.is_number() ? stated.dump() : "unknown", version);
  Trace trace;
  decode(json, "trace", trace);
  check_indexes(trace);
  return trace;
}

}  // namespace trace_format
}  // namespace

Json trace_json(const Trace& trace) { return trace_format::encode(trace); }

std::string trace_text(const Trace& trace) {
  Json file{{"kind", trace_format::kind}, {"version", trace_format::version}};
  file.update(trace_json(trace));
  return file.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Trace read_trace(const std::string& path) {
  try {
    return trace_format::parse(File::open(path));
  } catch (const Error& error) {
    throw Error("cannot read the trace {}: {}", path, error.what());
  }
}

}  // namespace cuvet
