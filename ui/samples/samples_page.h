// The Samples tab: the filter, the table, and the selected sample.
#pragma once

#include <QWidget>

class QComboBox;
class QLabel;
class QLineEdit;
class QTableView;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class NoticeOr;
class SampleDetail;

class SamplesPage : public QWidget {
    Q_OBJECT

public:
    explicit SamplesPage(app::AttachedRun& run);

    // Only that step's samples, the best first.
    void show_step(int step);
    void focus_filter();

private:
    QLayout* make_filter_row();
    void set_up_table();
    void apply_filter();
    void list_sets();
    void show_count();

    app::AttachedRun& run_;
    QLineEdit* text_;
    QLineEdit* step_;
    QComboBox* split_;
    QLabel* count_;
    QTableView* table_;
    NoticeOr* notice_;
    SampleDetail* detail_;
    int row_before_layout_ = -1;
    bool made_room_ = false;
};

}  // namespace reins::ui
