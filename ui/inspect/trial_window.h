// A typed prompt, answered by a checkpoint beside the reference.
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
class NoticeOr;
class ResponsePane;
class TextLine;
class TokenBar;

class TrialWindow : public InspectWindow {
public:
    // It starts with the sample's prompt, if there is one.
    static void open(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start);

private:
    TrialWindow(app::AttachedRun& run, QWidget* owner);
    QLayout* make_controls();
    QWidget* make_content();
    void take_row(Json row);
    void list_checkpoints();
    void ask();
    void show_state();
    void show_answer(const app::TrialAnswer& answer);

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
    TextLine* state_;
    Banner* banner_;
    LongText* seen_;
    std::array<ResponsePane*, 4> panes_;  // the policy's and the reference's, and then their second passes
    TokenBar* bar_;
    NoticeOr* notice_;
};

}  // namespace reins::ui
