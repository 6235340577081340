// The runs table. It keeps its selection across rebuilds, sorts on a header click, and expands groups.
#pragma once

#include <QSet>
#include <QTableView>
#include <vector>

namespace reins::app {
struct RunRow;
class RunTableModel;
}  // namespace reins::app

namespace reins::ui {

// Sorts by that column, best or newest first, or reverses the order if it is already sorted so.
void sort_run_table(app::RunTableModel& model, const QString& key);

class RunTableView : public QTableView {
    Q_OBJECT

public:
    explicit RunTableView(app::RunTableModel& model);

    // In table order. The pointers are valid until the table is rebuilt.
    std::vector<const app::RunRow*> selected_rows() const;
    // Null if there is none.
    const app::RunRow* current_row() const;

signals:
    // Enter or a double click, on a row that is not a group.
    void open_requested();

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void set_expanded(const app::RunRow& row, bool expanded);
    void remember_selection();
    void restore_selection();
    void fit_columns();

    app::RunTableModel& model_;
    QSet<QString> selected_ids_;
    QString current_id_;
    int scroll_position_ = 0;
    QSet<QString> resized_by_user_;  // column keys
    bool fitting_ = false;
};

}  // namespace reins::ui
