// Generates responses to a typed prompt from a checkpoint and from the reference model, side by side.
#pragma once

#include <array>

#include "app/inspect/prompt_trial.h"
#include "app/samples/full_sample.h"
#include "ui/inspect/inspect_window.h"

class QCheckBox;
class QLayout;
class QLineEdit;
class QPushButton;

namespace reins::ui {

class Banner;
class GrowingText;
class LongText;
class NoticeStack;
class ResponsePane;
class ElidedLabel;
class TokenBar;

class TryPromptWindow : public InspectWindow {
public:
    // Prefills the prompt from `start`, if given.
    static void open(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start);

private:
    TryPromptWindow(app::AttachedRun& run, QWidget* owner);
    QLayout* make_controls();
    QWidget* make_content();
    void load_row(Json row);
    void list_checkpoints();
    void generate();
    void show_state();
    void show_result(const app::TrialResult& result);

    app::AttachedRun& run_;
    Json config_;
    app::PromptTrial* trial_;
    QList<int> listed_steps_{-1};
    GrowingText* prompt_;
    QLineEdit* columns_;
    QCheckBox* as_message_;
    QComboBox* checkpoint_;
    QComboBox* device_;
    QPushButton* generate_;
    ElidedLabel* state_;
    Banner* banner_;
    LongText* rendered_prompt_;
    std::array<ResponsePane*, 4> panes_;  // policy, reference, then the second pass of each
    TokenBar* bar_;
    NoticeStack* notice_;
};

}  // namespace reins::ui
