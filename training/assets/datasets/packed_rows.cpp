#include "assets/datasets/packed_rows.h"

#include "assets/datasets/row_parts.h"

namespace reins {

void PackedRows::add(int64_t index, const Row& row) {
    // A chat already contains row.prompt as its last message.
    const Json packed =
        Json::array({index, row.line, static_cast<int>(row.line_unit), row.is_instruction,
                     row.chat.is_null() ? Json(row.prompt) : row.chat, row.columns, row.was_plain});
    rows_.push_back(packed.dump());
    rows_.back().shrink_to_fit();
}

UsableRow PackedRows::at(int64_t position) const {
    Json packed = Json::parse(rows_.at(position));
    Row row{.line = packed[1].get<int64_t>(),
            .line_unit = static_cast<RowUnit>(packed[2].get<int>()),
            .is_instruction = packed[3].get<bool>(),
            .was_plain = packed[6].get<bool>()};
    set_prompt(row, std::move(packed[4]));
    row.columns = std::move(packed[5]);
    return {packed[0].get<int64_t>(), std::move(row)};
}

std::vector<UsableRow> PackedRows::all() const {
    std::vector<UsableRow> rows;
    rows.reserve(rows_.size());
    for (int64_t position = 0; position < size(); ++position) rows.push_back(at(position));
    return rows;
}

}  // namespace reins
