// Follows one eval prompt through training: its response and reward at each evaluation, in one or two runs.
#pragma once

#include <array>
#include <memory>

#include "app/inspect/prompt_history.h"
#include "app/samples/full_sample.h"
#include "ui/inspect/inspect_window.h"

namespace reins::ui {

class Banner;
class LongText;
class NoticeStack;
class ResponsePane;
class StepChart;
class TokenBar;

class FollowWindow : public InspectWindow {
public:
    // If `start` is an eval sample, opens at its prompt and step.
    static void open(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start);
    ~FollowWindow() override;

private:
    FollowWindow(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start);
    QWidget* make_content();
    QString prompt_cell(int row, int column) const;
    QString step_cell(int row, int column) const;
    const app::PromptHistory::Entry* entry_at(int row, size_t side) const;
    QString run_name(size_t side) const;
    void show_prompts();
    void follow(const index::ListedPrompt& prompt);
    void choose_other_run();
    void start_history(size_t side);
    void show_histories();
    void show_response(size_t side);

    app::AttachedRun& run_;
    app::EvalPrompts* prompts_;
    std::optional<index::ListedPrompt> followed_;
    app::PromptHistory::Key selected_key_{-1, 0};  // the selected response; step −1 means the latest
    std::unique_ptr<app::SampleService> other_;
    // Indexed by side: 0 is this run, 1 is the other run.
    std::array<std::unique_ptr<app::PromptHistory>, 2> histories_;
    std::array<std::unique_ptr<QObject>, 2> request_context_;
    std::array<ResponsePane*, 2> panes_;
    std::vector<app::PromptHistory::Key> keys_;

    app::CellTable* prompt_rows_;
    app::CellTable* step_rows_;
    QTableView* prompt_view_;
    QTableView* step_view_;
    QComboBox* other_run_;
    LongText* prompt_;
    StepChart* chart_;
    TokenBar* bar_;
    Banner* banner_;
    NoticeStack* notice_;
};

}  // namespace reins::ui
