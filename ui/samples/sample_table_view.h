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
    // Clears the selection, sorts by step and scrolls to the top, where new samples arrive.
    void show_newest();
    bool follows_newest() const;
    // The first and last row of each selected range, in order.
    std::vector<std::pair<int, int>> selected_rows() const;
    int64_t selected_count() const;

signals:
    void selection_changed();
    void scrolled();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void set_up_header();
    void place_reward_column(int column);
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
