// The view of the sample table. It preserves the selection and the scroll position as the run adds rows.
#pragma once

#include <QWidget>
#include <vector>

class QTableView;

namespace reins::app {
class SampleTable;
}

namespace reins::ui {

class SampleTableView : public QWidget {
    Q_OBJECT

public:
    explicit SampleTableView(app::SampleTable& samples);

    void sort_best_first();
    // The first and last row of each selected range, in order.
    std::vector<std::pair<int, int>> selected_rows() const;
    int64_t selected_count() const;

signals:
    void selection_changed();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void set_up_header();
    void fit_columns();
    bool handle_key(const QKeyEvent& key);
    void select_row(int row, int column);
    void report_visible_rows();
    void report_selection();
    void restore_position(int top);

    app::SampleTable& samples_;
    QTableView* table_;
    int column_ = 0;  // the current column before a model reset
    int last_in_view_ = 0;
};

}  // namespace reins::ui
