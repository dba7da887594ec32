// One cause is one finding, however many files, targets or samples meet it.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <tuple>

#include "report/finding.h"

namespace cuvet {

// `Item` is Finding, or a struct that starts with one. Items keep their order and their addresses.
template <class Item>
class Collector {
 public:
  // `cause` tells this item from others of its rule and severity. Only the first to meet it
  // describes it; all of them may add to it.
  Item& add(const Rule& rule, Severity severity, const std::string& cause = "",
            const std::function<void(Item&)>& describe = {}) {
    const auto [entry, is_new] = index_.emplace(std::tuple(&rule, severity, cause), items_.size());
    if (is_new) items_.push_back(Item{Finding{&rule, severity}});
    Item& item = items_[entry->second];
    if (is_new && describe) describe(item);
    return item;
  }

  const std::deque<Item>& all() const { return items_; }

 private:
  std::map<std::tuple<const Rule*, Severity, std::string>, size_t> index_;
  std::deque<Item> items_;
};

class Findings : public Collector<Finding> {
 public:
  // Findings with one rule, message and `cause` become the gravest of them, with the paths and
  // targets of all.
  Finding& merge(Finding finding, const std::string& cause = "");

  std::vector<Finding> list() const { return {all().begin(), all().end()}; }
};

// The same for findings that are already in a list.
std::vector<Finding> merge_repeats(std::vector<Finding> findings);

}  // namespace cuvet
