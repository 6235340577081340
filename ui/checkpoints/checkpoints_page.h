// The Checkpoints tab: each checkpoint with its metrics, and the actions on the selected one.
#pragma once

#include <QWidget>
#include <memory>
#include <optional>

#include "app/checkpoints/checkpoint_list.h"

class QLabel;
class QLayout;
class QPushButton;
class QTableView;

namespace reins::app {
class CellTable;
}

namespace reins::ui {

class Banner;
class NoticeStack;

class CheckpointsPage : public QWidget {
    Q_OBJECT

public:
    explicit CheckpointsPage(app::AttachedRun& run);

    // Opens the export dialog for the selected checkpoint. If the list is being read, as it is when the page
    // has just been shown, this waits for it and offers the best or latest checkpoint.
    void export_model();

signals:
    // Requests a fork from the last checkpoint before `step`.
    void fork_requested(int step);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct MetricRow {
        QString name;
        std::optional<double> train;
        std::optional<double> eval;
    };

    QWidget* make_content();
    QLayout* make_actions();
    const ListedCheckpoint* selected() const;
    QString cell(int row, int column) const;
    void show_list();
    void show_notice();
    void show_actions();
    void show_metrics();
    void show_outcome(const QString& message, bool succeeded);
    void evaluate(int step);
    void toggle_pin(const ListedCheckpoint& checkpoint);

    app::AttachedRun& run_;
    app::CheckpointList list_;
    std::vector<std::string> compared_;  // the metrics that have a column
    std::vector<MetricRow> metric_rows_;
    std::optional<int> selected_step_;
    std::unique_ptr<QObject> evaluation_;  // the running call's context
    int evaluated_step_ = 0;
    bool export_pending_ = false;
    bool has_eval_data_ = false;
    app::CellTable* checkpoints_ = nullptr;
    app::CellTable* metrics_;
    QTableView* table_;
    QLabel* heading_;
    QLabel* note_;
    QLabel* total_;
    Banner* outcome_;
    QPushButton* export_ = nullptr;
    QPushButton* chat_ = nullptr;
    QPushButton* evaluate_ = nullptr;
    QPushButton* fork_ = nullptr;
    QPushButton* pin_ = nullptr;
    QPushButton* delete_ = nullptr;
    NoticeStack* notice_;
};

}  // namespace reins::ui
