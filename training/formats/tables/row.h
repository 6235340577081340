// One row of a data file, and its location in the file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/files/files.h"
#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

enum class RowUnit { Line, Item, Row };

struct Row {
    int64_t line = 0;               // from 1: its first line, or its number in a JSON array or in Parquet
    std::string prompt;             // valid UTF-8; may be empty
    Json columns = Json::object();  // every field but the prompt's
    Json chat;  // the messages, if the prompt is a chat; `prompt` is then the last one's content
    RowUnit line_unit = RowUnit::Line;
    // The chat was built from string fields, as in Alpaca, so a model without a chat template can use it too.
    bool is_instruction = false;
    bool was_plain = false;        // a plain prompt that became a chat only for its system prompt or tools
    std::optional<Problem> error;  // why the row is unreadable; reading continues, to find other errors
    // The file's name, if the dataset has several files. Valid only during the visit.
    const std::string* shard = nullptr;

    // What `line` counts.
    const char* unit() const {
        return line_unit == RowUnit::Line ? "line" : line_unit == RowUnit::Item ? "item" : "row";
    }
};

// May move from the row.
using RowVisitor = std::function<void(Row&)>;
// Each call reads the file from its start.
using RowScanner = std::function<void(const RowVisitor&)>;

// Counts rows, and names the first few.
class RowList {
public:
    void add(const Row& row);
    int64_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    // As in "lines 3, 7, ...".
    std::string locations() const;

private:
    int64_t size_ = 0;
    std::string unit_;  // empty if each location names its own file and unit
    std::vector<std::string> first_;
};

// Prefixes the problem's message with the file and the row's location.
Problem with_row_location(const fs::path& file, const Row& row, Problem problem);
[[noreturn]] void refuse_row(const fs::path& file, const Row& row, const InputError& error);
// Throws InputError: "FILE, line N: cause."
[[noreturn]] void refuse_line(const fs::path& file, int64_t line, const std::string& cause,
                              const std::string& fix);

}  // namespace reins
