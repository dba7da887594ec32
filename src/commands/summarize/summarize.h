#pragma once

#include <string>
#include <vector>

#include "commands/summarize/capture.h"
#include "platform/catalog.h"
#include "report/report.h"

namespace cuvet::summary {

// Throws if none of the files can be read, or if a filter leaves nothing.
std::vector<Capture> summarize(const Options& options);

// A figure of a later capture, beside that of the first capture of its family.
struct Change {
  const Capture* baseline;
  const Capture* later;
  std::string subject;
  std::string_view key;  // As in JSON.
  std::string_view title;
  std::string_view unit;
  double before, after;
  int better;  // 1 if more is better, -1 if less is, and 0 if neither.
};

std::vector<Change> compare(const std::vector<Capture>& captures);

Report summary_report(const Options& options, std::vector<Capture> captures,
                      const Catalog& catalog);

// The captures of one family.
template <class Content>
struct Of {
  const Capture& capture;
  const Content& content;
};

template <class Content>
std::vector<Of<Content>> family(const std::vector<Capture>& captures) {
  std::vector<Of<Content>> members;
  for (const Capture& capture : captures)
    if (const auto* content = std::get_if<Content>(&capture.content))
      members.push_back({capture, *content});
  return members;
}

// Each family's part of the report. `page` is for the blocks that only a page has room for.
void describe_frames(const std::vector<Capture>& captures, size_t top, Report& report,
                     std::vector<Block>& page);
void describe_profiles(const std::vector<Capture>& captures, size_t top, Report& report,
                       std::vector<Block>& page);
void describe_logs(const std::vector<Capture>& captures, const Catalog& catalog, Report& report,
                   std::vector<Block>& page);

void add_summary_json(const std::vector<Capture>& captures, Json& json);

std::string process_label(const Frames& frames);
std::string kernel_label(const KernelRuns& kernel);  // Without its parameters.

}  // namespace cuvet::summary
