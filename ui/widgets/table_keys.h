// The keys that every sortable table has.
#pragma once

class QTableView;

namespace reins::ui {

// S sorts by the current column, highest first and then the other way, since the header cannot take the
// focus. Esc clears the selection.
void add_table_keys(QTableView* table);

}  // namespace reins::ui
