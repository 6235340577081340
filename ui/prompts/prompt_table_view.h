// The table of prompts, with a sparkline of each history.
#pragma once

#include <QWidget>
#include <cstdint>
#include <vector>

class QTableView;

namespace reins::app {
class PromptTable;
}

namespace reins::ui {

class PromptTableView : public QWidget {
    Q_OBJECT

public:
    explicit PromptTableView(app::PromptTable& prompts);

    int64_t selected_count() const;
    std::vector<int64_t> selected_ids() const;
    // The first selected position in the table, or -1.
    int selected_row() const;

signals:
    void selection_changed();
    // By Enter or a double click.
    void opened(int row);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void set_up_header();
    void add_keys();
    void report_selection();

    app::PromptTable& prompts_;
    QTableView* table_;
    int column_ = 0;  // the current one, across a reset
};

}  // namespace reins::ui
