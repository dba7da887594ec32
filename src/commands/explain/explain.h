// `cuvet explain`: what does this rule or error number mean?
#pragma once

#include <string>

#include "platform/catalog.h"
#include "report/report.h"

namespace cuvet {

// With no topic, lists the rules.
Report explain_report(const std::string& topic, const Catalog& catalog);

}  // namespace cuvet
