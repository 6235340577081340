// Stores many rows in little more memory than their text, and rebuilds each row on access.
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
    UsableRow at(int64_t position) const;
    std::vector<UsableRow> all() const;

private:
    std::deque<std::string> rows_;  // each a JSON list
};

}  // namespace reins
