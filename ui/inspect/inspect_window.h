// What the windows of the Inspect menu share. Each stands beside the run's view, and goes with it.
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
    // Adds the other runs of the run's machine, the newest first, each with its folder as its data
    // and its name in kRunNameRole.
    void offer_other_runs(const app::AttachedRun& run, QComboBox* choice, const QString& lead);
    // A width of 0 takes what is left.
    static QTableView* make_cell_view(const QString& name, app::CellTable* model, const QList<int>& widths);

private:
    QVBoxLayout* column_;
};

}  // namespace reins::ui
