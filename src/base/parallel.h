#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace cuvet {

// Caps the threads at work in the whole process. The default is the cores that it may use.
void set_job_limit(unsigned jobs);
unsigned job_limit();

// Calls `body` with every index below `count`. Loops may nest: an inner one takes up threads as
// the outer one frees them. If bodies throw, the exception of the lowest index is rethrown, so
// the outcome does not depend on timing.
void parallel_for(size_t count, const std::function<void(size_t)>& body);

// The same for jobs of these sizes. The largest start first, so that no thread is left alone with
// a big one at the end.
void parallel_largest_first(const std::vector<uint64_t>& sizes,
                            const std::function<void(size_t)>& body);

}  // namespace cuvet
