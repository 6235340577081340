// The view of the sample table. It keeps the selection and the rows in view where they are as the run grows.
#pragma once

#include <QWidget>
#include <vector>

class QTableView;

namespace reins::app {
class SampleTable;
}

namespace reins::ui {

class SampleRows : public QWidget {
    Q_OBJECT

public:
    explicit SampleRows(app::SampleTable& samples);

    void sort_best_first();
    // The first and last row of each selected stretch, in order.
    std::vector<std::pair<int, int>> selected_rows() const;
    int64_t selected_count() const;

signals:
    void selection_changed();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void set_up_header();
    void fit_columns();
    bool take_key(const QKeyEvent& key);
    void select_row(int row, int column);
    void tell_rows_in_view();
    void tell_selection();
    void restore_place(int top);

    app::SampleTable& samples_;
    QTableView* table_;
    int column_ = 0;  // that was current before a reset
    int last_in_view_ = 0;
};

}  // namespace reins::ui
