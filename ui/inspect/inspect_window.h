// The base class of the Inspect menu's windows. Each opens beside the run's view, and is deleted with it.
#pragma once

#include <QWidget>

class QComboBox;
class QTableView;
class QVBoxLayout;

namespace reins::app {
class AttachedRun;
class CellTable;
}  // namespace reins::app

namespace reins::ui {

class InspectWindow : public QWidget {
    Q_OBJECT

protected:
    static constexpr int kRunNameRole = Qt::UserRole + 1;

    // `owner` must not outlive the run. Esc closes the window, and closing deletes it.
    InspectWindow(const QString& title, const QString& purpose, QWidget* owner);

    QVBoxLayout* column() const { return column_; }
    void present(QWidget* focus);
    // Adds the other runs on the run's host, newest first. Each item's data is the run's folder, and
    // kRunNameRole holds its name.
    void add_other_runs(const app::AttachedRun& run, QComboBox* combo, const QString& prefix);
    // A column of width 0 stretches to fill the remaining space.
    static QTableView* make_cell_view(const QString& name, app::CellTable* model, const QList<int>& widths);

private:
    QVBoxLayout* column_;
};

}  // namespace reins::ui
