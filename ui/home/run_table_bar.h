// The controls above the runs table: the filter, a sweep or a tag, the grouping, and the columns.
#pragma once

#include <QWidget>

class QComboBox;
class QLineEdit;
class QMenu;

namespace reins::app {
class RunTableModel;
}

namespace reins::ui {

class RunTableBar : public QWidget {
    Q_OBJECT

public:
    // `selection_buttons` goes before the Columns button.
    RunTableBar(app::RunTableModel& model, QLayout* selection_buttons);

    void focus_filter();
    // Shows every run again.
    void clear_filters();

signals:
    void columns_chosen();

private:
    void show_choices();
    void fill_columns_menu(QMenu* menu);

    app::RunTableModel& model_;
    QLineEdit* filter_;
    QComboBox* scope_;
    QComboBox* group_by_;
};

}  // namespace reins::ui
