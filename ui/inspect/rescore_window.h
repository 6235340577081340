// Rescores stored samples with other rewards: the reward form, the old and new mean by step, and the samples
// that change most.
#pragma once

#include <memory>

#include "app/inspect/rescoring.h"
#include "ui/inspect/inspect_window.h"

class QLayout;
class QLineEdit;
class QProgressBar;
class QPushButton;

namespace reins::app {
class ConfigDraft;
}

namespace reins::ui {

class Banner;
class ConversationText;
class LongText;
class NoticeStack;
class RewardForm;
class StepChart;
class ElidedLabel;

class RescoreWindow : public InspectWindow {
public:
    static void open(app::AttachedRun& run, QWidget* owner);

private:
    RescoreWindow(app::AttachedRun& run, QWidget* owner);
    QLayout* make_controls();
    QWidget* make_results();
    QString change_cell(int row, int column) const;
    void start();
    void show_progress();
    void show_changes();
    void show_texts(const QModelIndex& row);

    app::AttachedRun& run_;
    app::ConfigDraft* draft_;
    app::Rescoring* rescoring_;
    std::vector<app::RewardChange> changes_;
    std::unique_ptr<QObject> request_context_;
    RewardForm* form_;
    QComboBox* split_;
    QLineEdit* first_step_;
    QLineEdit* last_step_;
    QComboBox* max_samples_;
    QPushButton* start_;
    Banner* banner_;
    ElidedLabel* progress_text_;
    QProgressBar* progress_;
    StepChart* chart_;
    app::CellTable* change_rows_;
    QTableView* change_view_;
    LongText* prompt_;
    ConversationText* response_;
    NoticeStack* results_;
};

}  // namespace reins::ui
