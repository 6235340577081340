// One row of a data file, and its place there.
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
    int64_t line = 0;               // from 1: where it starts, or its number in a JSON array or in Parquet
    std::string prompt;             // valid UTF-8; may be empty
    Json columns = Json::object();  // every field but the prompt's
    Json chat;  // the messages, where the prompt is a chat; `prompt` is then the last one's content
    RowUnit counted = RowUnit::Line;
    // The chat was made from texts, as Alpaca's is, so a model with no chat template can read it too.
    bool is_instruction = false;
    bool was_plain = false;        // only the row's system prompt or tools made its plain prompt a chat
    std::optional<Problem> fault;  // why it cannot be read; the reader goes on to find the others
    const std::string* shard =
        nullptr;  // its file's name, where the data has several; valid during the visit

    // What `line` counts.
    const char* unit() const {
        return counted == RowUnit::Line ? "line" : counted == RowUnit::Item ? "item" : "row";
    }
};

// It may take the row's content.
using RowVisitor = std::function<void(Row&)>;
// Reads a file once more from its start.
using RowPass = std::function<void(const RowVisitor&)>;

// Counts rows, and names the first few.
class RowList {
public:
    void add(const Row& row);
    int64_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    // As in "lines 3, 7, ...".
    std::string places() const;

private:
    int64_t size_ = 0;
    std::string unit_;  // empty where each place names its file and unit
    std::vector<std::string> first_;
};

// The problem with the file and the row's place before its message.
Problem placed(const fs::path& file, const Row& row, Problem problem);
[[noreturn]] void refuse_row(const fs::path& file, const Row& row, const InputError& error);
// Throws InputError: "FILE, line N: cause."
[[noreturn]] void refuse_line(const fs::path& file, int64_t line, const std::string& cause,
                              const std::string& fix);

}  // namespace reins
