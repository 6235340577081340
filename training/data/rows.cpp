#include "data/rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/field_names.h"

namespace reins {

PromptRows::PromptRows(const fs::path& file, const DataConfig& data) : file_(file, data) {
    if (!file_.has_columns()) return;
    form_ = file_.settle([&](const FieldSurvey& survey) { return form_of_rows(file, survey, data); });
    if (!form_->is_named && (form_->column == "answer" || form_->column == "solution")) {
        file_.file().note("data.prompt_column",
                          fmt::format("The only text in {} is in \"{}\", so that is taken for the prompt.",
                                      file.string(), form_->column),
                          "Add a column with the prompts, or set this to that name.");
    }
    // Such a prompt is taken as it stands, whatever lies beside it.
    if (std::ranges::count(kPromptFields, form_->column) > 0) form_->pair.reset();
}

void PromptRows::each(const RowVisitor& visit) {
    file_.each([&](Row& row) {
        try {
            if (form_) take_prompt(row, *form_);
        } catch (const InputError& error) {
            refuse_row(file_.name(), row, error);
        }
        if (visit) visit(row);
    });
}

std::vector<Row> read_rows(const fs::path& file, const std::optional<std::string>& prompt_column) {
    std::vector<Row> rows;
    PromptRows(file, {.prompt_column = prompt_column}).each([&](Row& row) {
        rows.push_back(std::move(row));
    });
    return rows;
}

}  // namespace reins
