// The Prompts tab: what counts as solved, the classes as filters, and the table of prompts.
#pragma once

#include <QWidget>

class QLabel;
class QLineEdit;
class QTabBar;

namespace reins::app {
class AttachedRun;
class PromptTable;
struct SampleFilter;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class NoticeStack;
class PromptTableView;
class SolvedBar;

class PromptsPage : public QWidget {
    Q_OBJECT

public:
    explicit PromptsPage(app::AttachedRun& run);

signals:
    void samples_requested(const reins::app::SampleFilter& filter);
    void fork_without_requested(const QList<qint64>& rows);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void connect_filters();
    void open_samples(int row);
    void show_state();
    void show_classes();
    void show_notice();
    void show_activity();

    app::AttachedRun& run_;
    app::PromptTable* prompts_;
    QWidget* controls_;
    SolvedBar* solved_;
    QLineEdit* search_;
    QTabBar* classes_;
    Banner* failure_;
    PromptTableView* view_;
    NoticeStack* notice_;
    QWidget* footer_;
    QLabel* activity_;
};

}  // namespace reins::ui
