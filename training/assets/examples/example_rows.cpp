#include "assets/examples/example_rows.h"

#include <fmt/format.h>

namespace reins {

ExampleRows::ExampleRows(const DataSource& source, const DataConfig& data, RowUse use)
    : dataset_(source, data) {
    if (use != RowUse::Pairs && !dataset_.has_columns()) return;
    const RowLayout& layout = layout_.emplace(dataset_.resolve_layout([&](const FieldStats& field_stats) {
        return choose_layout(dataset_.name(), field_stats, data, use);
    }));
    unused_.emplace(layout);
    if (use == RowUse::Prompts && !layout.has_prompt_column &&
        (layout.prompt == "answer" || layout.prompt == "solution")) {
        dataset_.note({"data.prompt_column",
                       fmt::format("The only text in {} is in \"{}\", so that field is used as the prompt.",
                                   dataset_.name(), layout.prompt),
                       "Add a column with the prompts, or set this to that field's name."});
    }
}

void ExampleRows::each(const Visitor& visit) {
    dataset_.each([&](Row& row) {
        ExampleRow example = layout_ ? split_row(std::move(row), *layout_) : ExampleRow{std::move(row)};
        if (const std::string warning = unused_ ? unused_->check(example) : ""; !warning.empty())
            dataset_.note({"", warning, "data.prompt_column or data.extra_columns chooses another layout."});
        if (visit) visit(example);
    });
}

}  // namespace reins
