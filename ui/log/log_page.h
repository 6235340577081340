// The Log tab: the run's events, or the end of one rank's output.
#pragma once

#include <QWidget>

class QComboBox;
class QPlainTextEdit;
class QStackedWidget;
class QTableView;

namespace reins::app {
class AttachedRun;
}  // namespace reins::app

namespace reins::ui {

class LogPage : public QWidget {
    Q_OBJECT

public:
    explicit LogPage(app::AttachedRun& run);

    void show_rank(int rank);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void list_ranks();
    void show_source();
    void show_output(const QString& text);

    app::AttachedRun& run_;
    QComboBox* source_;
    QStackedWidget* views_;
    QTableView* events_;
    QPlainTextEdit* output_;
    bool at_last_event_ = true;
};

}  // namespace reins::ui
