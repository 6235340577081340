// The buttons that act on the selected prompts, or without a selection on all that are listed.
#pragma once

#include <QPointer>
#include <QWidget>
#include <cstdint>
#include <vector>

class QPushButton;

namespace reins::app {
class AttachedRun;
class PromptTable;
class SampleExport;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class PromptTableView;

class PromptActions : public QWidget {
    Q_OBJECT

public:
    // `outcome` shows how an export ended.
    PromptActions(app::AttachedRun& run, const app::PromptTable& prompts, const PromptTableView& view,
                  Banner& outcome);

signals:
    void open_requested(int row);
    void fork_requested(const QList<qint64>& rows);

private:
    std::vector<int64_t> chosen_rows() const;
    void show_state();
    void ask_for_file();
    void export_rows(const std::vector<int64_t>& rows, const QString& file);

    app::AttachedRun& run_;
    const app::PromptTable& prompts_;
    const PromptTableView& view_;
    Banner& outcome_;
    QPushButton* open_;
    QPushButton* export_;
    QPushButton* fork_;
    QPointer<app::SampleExport> running_export_;
};

}  // namespace reins::ui
