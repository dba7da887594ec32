// The verdicts of `check` on two environments, side by side.
#pragma once

#include <memory>

#include "commands/check/check.h"
#include "commands/diff/change.h"

namespace cuvet {

struct MatrixCell {
  const Target* target;
  const TargetResult* before;
  const TargetResult* after;

  bool changed() const;
};

class Matrix {
 public:
  Matrix(const Inventories& before, const Inventories& after, const std::vector<Target>& targets,
         const Catalog& catalog);

  const CheckResult& before() const { return *sides_[0]; }
  const CheckResult& after() const { return *sides_[1]; }
  const std::vector<MatrixCell>& cells() const { return cells_; }

  Changes changes() const;

  // The oldest driver with which the new side serves GPUs of all these architectures.
  int driver_for(const std::vector<std::string>& archs) const;

  // The faults that `check` finds only in the new side, on GPUs of these architectures.
  std::vector<const Finding*> new_faults(const std::vector<std::string>& archs) const;

 private:
  std::shared_ptr<const CheckResult> sides_[2];
  std::vector<MatrixCell> cells_;
};

}  // namespace cuvet
