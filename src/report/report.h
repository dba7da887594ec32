// What a command has to say, apart from how it is printed.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <variant>
#include <vector>

#include "report/finding.h"

namespace cuvet {

using Json = nlohmann::ordered_json;

enum class Tone { plain, faint, strong, good, caution, bad };

struct Cell {
  Cell(std::string content = "", Tone shade = Tone::plain)
      : text(std::move(content)), tone(shade) {}
  Cell(const char* content, Tone shade = Tone::plain) : Cell(std::string(content), shade) {}

  std::string text;
  Tone tone;
};

struct Column {
  std::string title;
  bool numeric = false;
};

struct Table {
  std::string title;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

// Prose, which a printer may wrap, and then lines that it keeps as they are.
struct Paragraph {
  std::string title;
  std::string text;
  std::vector<std::string> lines;
};

using Block = std::variant<Table, Paragraph>;

struct Report {
  std::string command;
  std::vector<Block> blocks;  // For people. They come before the findings.
  std::vector<Finding> findings;

  // Adds the command's own keys to the JSON object. It runs only if JSON is asked for.
  std::function<void(Json&)> add_json;
};

}  // namespace cuvet
