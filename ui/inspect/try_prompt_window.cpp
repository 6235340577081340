#include "ui/inspect/try_prompt_window.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QLineEdit>
#include <QShortcut>

#include "app/backend/document_fields.h"
#include "app/run/attached_run.h"
#include "app/run/record_parsing.h"
#include "app/samples/sample_service.h"
#include "app/samples/sample_table.h"
#include "app/widgets/formatting.h"
#include "schema/records/records.h"
#include "schema/run/watched_run.h"
#include "schema/specs/algorithm_spec.h"
#include "ui/inspect/response_pane.h"
#include "ui/tokens/token_bar.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/growing_text.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {

void TryPromptWindow::open(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start) {
    auto* window = new TryPromptWindow(run, owner);
    if (start && start->sample.origin == app::Origin::Generated) {
        window->load_row((start->sample.pass != 0 && start->counterpart ? start->counterpart : start)->row);
    } else {
        // The settings do not say whether the run's data holds chats, so check its first sample.
        run.sample_service().query(
            window, index::PageRequest{.limit = 1}, app::kWholeReply,
            [window](const index::PageReply& reply) {
                if (!reply.rows.empty() && app::json_at(reply.rows.front(), "columns").contains(kChatColumn))
                    window->as_message_->setChecked(true);
            },
            {});
    }
    window->present(window->prompt_);
}

TryPromptWindow::TryPromptWindow(app::AttachedRun& run, QWidget* owner)
    : InspectWindow("Try a prompt",
                    "A checkpoint beside the reference, with the run's templates and sampling settings.",
                    owner),
      run_(run),
      config_(app::parse_document(run.config_text())),
      trial_(new app::PromptTrial(run, this)),
      prompt_(new GrowingText(6)),
      columns_(new QLineEdit),
      as_message_(new QCheckBox("As a user message")),
      checkpoint_(new ComboBox),
      device_(new ComboBox),
      generate_(make_button("Generate", "primary")),
      state_(new ElidedLabel),
      banner_(new Banner),
      rendered_prompt_(new LongText("Prompt as seen")),
      panes_{new ResponsePane("Checkpoint's response"), new ResponsePane("Reference's response"),
             new ResponsePane("Checkpoint's second response"),
             new ResponsePane("Reference's second response")},
      bar_(new TokenBar),
      notice_(new NoticeStack(make_content())) {
    column()->addWidget(notice_, 1);
    auto* shortcut = new QShortcut(this);
    shortcut->setKeys({QKeySequence("Ctrl+Return"), QKeySequence("Ctrl+Enter")});
    connect(shortcut, &QShortcut::activated, this, &TryPromptWindow::generate);
    connect(generate_, &QPushButton::clicked, this,
            [this] { trial_->is_busy() ? trial_->stop() : generate(); });
    connect(trial_, &app::PromptTrial::changed, this, &TryPromptWindow::show_state);
    connect(trial_, &app::PromptTrial::generated, this, &TryPromptWindow::show_result);
    connect(&run, &app::AttachedRun::records_added, this, &TryPromptWindow::list_checkpoints);
    connect(&run, &app::AttachedRun::status_changed, this, &TryPromptWindow::list_checkpoints);
    list_checkpoints();
    show_result({});
    show_state();
}

QLayout* TryPromptWindow::make_controls() {
    checkpoint_->setObjectName("tried checkpoint");
    checkpoint_->setAccessibleName("Checkpoint");
    device_->setAccessibleName("Device");
    device_->addItems({"On the CPU", "On the first GPU"});
    device_->setToolTip("A live run may leave too little GPU memory free.");
    as_message_->setObjectName("as message");
    as_message_->setToolTip("Apply the model's chat template to the prompt.");
    generate_->setObjectName("generate");
    generate_->setToolTip("Ctrl+Enter. Each press samples a new response.");
    generate_->setMinimumWidth(100);
    QHBoxLayout* row = make_row();
    for (QWidget* part : std::initializer_list<QWidget*>{generate_, checkpoint_, device_, as_message_})
        row->addWidget(part);
    row->addSpacing(kGap);
    row->addWidget(state_, 1);
    return row;
}

QWidget* TryPromptWindow::make_content() {
    prompt_->setObjectName("tried prompt");
    prompt_->setAccessibleName("Prompt");
    prompt_->setPlaceholderText("Type a prompt, or a chat as a JSON list of messages");
    columns_->setObjectName("tried columns");
    columns_->setAccessibleName("The row's other columns");
    columns_->setPlaceholderText(R"(Columns for the template, as in {"topic": "films"})");
    rendered_prompt_->setProperty("role", "excerpt");
    rendered_prompt_->setPlaceholderText("The prompt as the models saw it appears here.");
    rendered_prompt_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    rendered_prompt_->setFixedHeight(72);
    auto* responses = new QGridLayout;
    responses->setSpacing(kGap);
    for (int i = 0; i < std::ssize(panes_); ++i) {
        responses->addWidget(panes_.at(i), i / 2, i % 2);
        responses->setColumnStretch(i % 2, 1);
    }
    auto* content = new QWidget;
    QVBoxLayout* outer = make_column(content, {}, 10);
    outer->addWidget(prompt_);
    outer->addWidget(columns_);
    outer->addLayout(make_controls());
    outer->addWidget(banner_);
    outer->addWidget(rendered_prompt_);
    outer->addLayout(responses, 1);
    outer->addWidget(bar_);
    columns_->setVisible(!app::string_at(config_, "data.template").isEmpty() ||
                         !app::json_at(config_, "data.draw").empty() ||
                         !app::json_at(config_, "generation.second_pass").empty());
    device_->setVisible(app::string_at(config_, "devices.type") == "cuda");
    return content;
}

void TryPromptWindow::load_row(Json row) {
    Json prompt = row["prompt"];
    row.erase("prompt");
    as_message_->setChecked(prompt.is_array());
    if (prompt.is_array() && prompt.size() == 1) prompt = Json(app::json_at(prompt, "0.content"));
    prompt_->setPlainText(app::column_text(prompt));
    prompt_->moveCursor(QTextCursor::End);
    if (row.contains("tools") || row.contains("chat_template_kwargs")) columns_->show();
    columns_->setMaxLength(INT32_MAX);
    if (!row.empty() && !columns_->isHidden()) columns_->setText(app::column_text(row));
}

void TryPromptWindow::list_checkpoints() {
    const QList<int>& steps = run_.events().checkpoint_steps();
    if (std::exchange(listed_steps_, steps) == steps) return;
    const QVariant chosen = checkpoint_->currentData();
    checkpoint_->clear();
    for (auto step = steps.rbegin(); step != steps.rend(); ++step)
        checkpoint_->addItem(QString("Checkpoint of step %1").arg(*step), *step);
    checkpoint_->setCurrentIndex(std::max(0, checkpoint_->findData(chosen)));
    if (run_.status() && !run_.status()->watched.empty()) {
        notice_->show_notice("This run has no Reins checkpoints", app::qt(why_only_watched(*run_.status())));
    } else if (!algorithm_spec(run_.algorithm()).generates()) {
        notice_->show_notice(
            "A reward model generates no text",
            "To try it on a text, make it a reward of a new run, and use the form's Rewards tab.");
    } else if (steps.isEmpty()) {
        notice_->show_notice("This run has no checkpoint",
                             "While it is live, its Checkpoint button saves one at the end of the step.");
    } else if (notice_->currentIndex() == 0) {
        notice_->show_content();
        prompt_->setFocus();
    }
}

void TryPromptWindow::generate() {
    if (!prompt_->isVisible()) return;
    trial_->generate({prompt_->text(), as_message_->isChecked(), columns_->text(),
                      checkpoint_->currentData().toInt(), device_->currentIndex() == 1});
}

void TryPromptWindow::show_state() {
    using State = app::PromptTrial::State;
    generate_->setText(trial_->is_busy() ? "Stop" : "Generate");
    state_->set_text(trial_->state() == State::Loading      ? "Loading the two models, and generating…"
                     : trial_->state() == State::Generating ? "Generating…"
                                                            : "");
    banner_->show_message(trial_->failure());
}

void TryPromptWindow::show_result(const app::TrialResult& result) {
    QList<TokenText*> texts;
    for (size_t i = 0; i < panes_.size(); ++i) {
        const std::vector<app::TrialResponse>& passes = result.passes.at(i % 2);
        ResponsePane& pane = *panes_.at(i);
        const QString model_name = i % 2 == 1       ? "Reference"
                                   : passes.empty() ? "Checkpoint"
                                                    : QString("Checkpoint of step %1").arg(result.step);
        pane.title->setText(i < 2 ? model_name : "Second pass");
        pane.setVisible(i < 2 || passes.size() > 1);
        if (i / 2 >= passes.size()) {
            pane.clear(i == 0 ? "What the trained policy writes." : "What the model wrote before this run.");
            continue;
        }
        const app::TrialResponse& generated = passes.at(i / 2);
        if (i == 0) rendered_prompt_->set_prompt(generated.prompt, true);
        pane.show_response(app::counted(generated.tokens.size(), "token") + ", " +
                               app::format_finish_reason(generated.finish) + " · KL " +
                               app::format_number(generated.kl),
                           generated.response, generated.tokens);
        texts << pane.text;
    }
    bar_->set_texts(texts);
}

}  // namespace reins::ui
