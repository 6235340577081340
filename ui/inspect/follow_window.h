// One held-out prompt through training: its response and reward at each evaluation, in one run or two.
#pragma once

#include <array>
#include <memory>

#include "app/inspect/prompt_history.h"
#include "app/samples/full_sample.h"
#include "ui/inspect/inspect_window.h"

namespace reins::ui {

class Banner;
class LongText;
class NoticeOr;
class ResponsePane;
class StepChart;
class TokenBar;

class FollowWindow : public InspectWindow {
public:
    // It starts at the sample's prompt and step, if there is one and it is held out.
    static void open(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start);
    ~FollowWindow() override;

private:
    FollowWindow(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start);
    QWidget* make_content();
    QString prompt_cell(int row, int column) const;
    QString step_cell(int row, int column) const;
    const app::PromptTrail::Answer* answer_at(int row, size_t side) const;
    QString run_name(size_t side) const;
    void show_prompts();
    void follow(const app::HeldOutPrompt& prompt);
    void choose_other_run();
    void start_trail(size_t side);
    void show_trails();
    void show_answer(size_t side);

    app::AttachedRun& run_;
    app::HeldOutPrompts* prompts_;
    std::optional<app::HeldOutPrompt> followed_;
    app::PromptTrail::Place place_{-1, 0};  // that is selected; with a step of −1, the last
    std::unique_ptr<app::SampleService> other_;
    // By side: this run, and the other.
    std::array<std::unique_ptr<app::PromptTrail>, 2> trails_;
    std::array<std::unique_ptr<QObject>, 2> asking_;
    std::array<ResponsePane*, 2> panes_;
    std::vector<app::PromptTrail::Place> places_;

    app::CellTable* prompt_rows_;
    app::CellTable* step_rows_;
    QTableView* prompt_view_;
    QTableView* step_view_;
    QComboBox* beside_;
    LongText* prompt_;
    StepChart* chart_;
    TokenBar* bar_;
    Banner* banner_;
    NoticeOr* notice_;
};

}  // namespace reins::ui
