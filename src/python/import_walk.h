// What `import package` does, followed through the source as Python would run it.
//
// An import is as sure as the least sure step on the way to it. Functions are not followed, with
// one exception: a file that loads libraries is taken to load, during the import, those of its own
// package that its strings name. Nearly every package does that through a helper function.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "python/modules.h"

namespace cuvet {

// An extension module that is imported, or a library that is opened.
struct NativeLoad {
  std::string path;  // Or a bare name, for the loader to find.
  const InstalledPackage* by;
  Timing timing;
  bool global = false;
  const SourceFacts* source = nullptr;  // Of the file that asks for it.
};

struct ImportWalk {
  std::vector<NativeLoad> loads;                       // In order.
  std::map<const InstalledPackage*, Timing> packages;  // That it imports.
  std::vector<std::pair<const InstalledPackage*, const SourceFacts*>> sources;
};

// Of several roots, users import the one that is named like the package, or else the largest.
const ImportRoot* main_root(const InstalledPackage& package);

// `matters` tells the other packages that are worth entering.
ImportWalk walk_import(const PythonModules& modules, const InstalledPackage& package,
                       const std::function<bool(const InstalledPackage&, Timing)>& matters);

// Whether a string in source code names a library: in full, without its endings, as a glob, or as
// the part before a placeholder.
bool names_library(std::string_view text, std::string_view path);

}  // namespace cuvet
