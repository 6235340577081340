// A chat with a checkpoint. The reference model answers each turn beside it.
#pragma once

#include <array>

#include "app/checkpoints/checkpoint_list.h"
#include "app/inspect/prompt_trial.h"
#include "app/samples/full_sample.h"
#include "ui/inspect/inspect_window.h"

class QCheckBox;
class QLayout;
class QLineEdit;
class QPushButton;
class QScrollArea;

namespace reins::ui {

class Banner;
class GrowingText;
class LongText;
class NoticeStack;
class ResponsePane;
class ElidedLabel;
class TokenBar;

class ChatWindow : public InspectWindow {
public:
    // Prefills the first message from `start`, if given. Without a `step`, it opens the latest checkpoint.
    static void open(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start,
                     std::optional<int> step = {});

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    static void open_trusted(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start,
                             std::optional<int> step);
    ChatWindow(app::AttachedRun& run, QWidget* owner, std::optional<int> step);
    QLayout* make_settings();
    QLayout* make_composer();
    QWidget* make_content();
    void load_row(Json row);
    void list_checkpoints();
    void send();
    void request(std::vector<app::ChatTurn> turns);
    void start_over();
    void show_turns(const std::vector<app::ChatTurn>& turns);
    void show_state();
    void show_result(const app::TrialResult& result);

    Json config_;
    app::CheckpointList checkpoints_;
    std::optional<int> first_step_;
    app::PromptTrial* trial_;
    std::vector<app::ChatTurn> turns_;    // each with the checkpoint's response
    std::vector<app::ChatTurn> pending_;  // the conversation that is being answered
    QVBoxLayout* transcript_;
    QScrollArea* transcript_area_;
    GrowingText* prompt_;
    QLineEdit* columns_;
    QLineEdit* temperature_;
    QLineEdit* max_tokens_;
    QCheckBox* as_message_;
    QComboBox* checkpoint_;
    QComboBox* device_;
    QPushButton* send_;
    QPushButton* regenerate_;
    QPushButton* new_chat_;
    ElidedLabel* state_;
    Banner* banner_;
    LongText* rendered_prompt_;
    std::array<ResponsePane*, 4> panes_;  // policy, reference, then the second pass of each
    TokenBar* bar_;
    NoticeStack* notice_;
};

}  // namespace reins::ui
