// Keeps many rows in little more room than their text, and makes each again when it is asked for.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "formats/tables/row.h"

namespace reins {

struct UsableRow {
    int64_t index = 0;  // among the file's rows, from 0
    Row row;
};

class PackedRows {
public:
    void add(int64_t index, const Row& row);

    int64_t size() const { return std::ssize(rows_); }
    UsableRow at(int64_t place) const;
    std::vector<UsableRow> all() const;

private:
    std::deque<std::string> rows_;  // each a JSON list
};

}  // namespace reins
