// Writes a prompt file and reads its rows.
#pragma once

#include <optional>

#include "assets/examples/example_rows.h"
#include "tests/temp_folder.h"

namespace reins::test {

inline std::vector<Row> read_prompt_rows(const fs::path& file,
                                         const std::optional<std::string>& prompt_column) {
    std::vector<Row> rows;
    ExampleRows({{file}}, {.prompt_column = prompt_column}, RowUse::Prompts).each([&](ExampleRow& example) {
        rows.push_back(std::move(example.row));
    });
    return rows;
}

struct PromptFiles {
    TempFolder folder_;

    std::vector<Row> read(const std::string& name, const std::string& content,
                          const std::optional<std::string>& column = {}) {
        return read_prompt_rows(folder_.write(name, content), column);
    }

    // "line:prompt|" for each row.
    std::string prompts(const std::string& name, const std::string& content,
                        const std::optional<std::string>& column = {}) {
        std::string all;
        for (const Row& row : read(name, content, column))
            all += std::to_string(row.line) + ":" + row.prompt + "|";
        return all;
    }
};

}  // namespace reins::test
