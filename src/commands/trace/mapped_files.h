// What the files on this machine say about the paths and addresses in journals.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "binary/gpu/code_names.h"
#include "commands/trace/journal_file.h"
#include "commands/trace/saved_trace.h"
#include "package/inventory.h"

namespace cuvet {

class MappedFiles {
 public:
  MappedFiles(const std::vector<const JournalFile*>& journals, const Catalog& catalog);

  // Null if the file is gone or cannot be read.
  const Binary* binary(const std::string& path) const;

  // Its callers start after the CUDA runtime's own. If the call has no name, the runtime's gives
  // it.
  TracedSite site(const JournalFile& journal, const journal::Site& where) const;

  // Notes that the module at this address of a file was used.
  void mark_used(const std::string& path, uint64_t address);
  std::vector<TracedFile> files() const;

  // The CUDA libraries among a process's objects, each beside the loader model's choice.
  std::vector<TracedLibrary> libraries(const JournalFile& journal, Variables variables) const;

 private:
  void name_callers(const std::vector<const JournalFile*>& journals);

  const Catalog& catalog_;
  std::unique_ptr<Inventory> inventory_;
  std::map<std::string, std::map<uint64_t, CodeName>> names_;
  std::map<std::string, std::set<uint64_t>> used_;
};

}  // namespace cuvet
