#include "ui/inspect/chat_window.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QKeyEvent>
#include <QLineEdit>
#include <QScrollArea>
#include <QScrollBar>
#include <QShortcut>

#include "app/backend/document_fields.h"
#include "app/run/attached_run.h"
#include "app/run/record_parsing.h"
#include "app/samples/sample_service.h"
#include "app/samples/sample_table.h"
#include "app/widgets/formatting.h"
#include "schema/records/records.h"
#include "ui/inspect/response_pane.h"
#include "ui/tokens/token_bar.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/growing_text.h"
#include "ui/widgets/notice_stack.h"
#include "ui/window/trust_dialog.h"

namespace reins::ui {
namespace {

QString describe_trial(const app::TrialResponse& generated) {
    QStringList parts;
    if (const app::SharedConversation& episode = generated.conversation) {
        parts << app::counted(episode->sampled_tokens(), "token") + ", " +
                     app::counted(std::ssize(episode->turns), "turn");
    } else {
        parts << app::counted(generated.tokens.size(), "token") + ", " +
                     app::format_finish_reason(generated.finish);
    }
    if (generated.environment_reward) parts << "reward " + app::format_number(generated.environment_reward);
    return (parts << "KL " + app::format_number(generated.kl)).join(" · ");
}

}  // namespace

void ChatWindow::open(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start,
                      std::optional<int> step) {
    const auto show = [&run, owner, start, step] { open_trusted(run, owner, start, step); };
    // Chatting runs the environment's code, but no reward's.
    if (app::json_at(app::parse_document(run.config_text()), "environment").empty()) return show();
    with_trust(owner, run, show);
}

void ChatWindow::open_trusted(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start,
                              std::optional<int> step) {
    auto* window = new ChatWindow(run, owner, step);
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

ChatWindow::ChatWindow(app::AttachedRun& run, QWidget* owner, std::optional<int> step)
    : InspectWindow(
          "Chat", "A checkpoint beside the reference model. Follow-ups continue the checkpoint's responses.",
          owner),
      config_(app::parse_document(run.config_text())),
      checkpoints_(run, nullptr),
      first_step_(step),
      trial_(new app::PromptTrial(run, this)),
      transcript_(make_column(new QWidget, {}, 6)),
      transcript_area_(make_scroll_area(transcript_->parentWidget())),
      prompt_(new GrowingText(4)),
      columns_(new QLineEdit),
      temperature_(new QLineEdit(
          QString::number(app::number_at<double>(config_, "generation.temperature").value_or(1)))),
      max_tokens_(
          new QLineEdit(QString::number(app::number_at(config_, "generation.max_new_tokens").value_or(64)))),
      as_message_(new QCheckBox("As a user message")),
      checkpoint_(new ComboBox),
      device_(new ComboBox),
      send_(make_button("Send", "primary")),
      regenerate_(make_button("Regenerate")),
      new_chat_(make_button("New chat")),
      state_(new ElidedLabel),
      banner_(new Banner),
      rendered_prompt_(new LongText("Prompt as seen")),
      panes_{new ResponsePane("Checkpoint's response"), new ResponsePane("Reference's response"),
             new ResponsePane("Checkpoint's second response"),
             new ResponsePane("Reference's second response")},
      bar_(new TokenBar),
      notice_(new NoticeStack(make_content())) {
    column()->addWidget(notice_, 1);
    for (const auto& [button, keys] : {std::pair(send_, "Ctrl+Return; Ctrl+Enter"),
                                       std::pair(regenerate_, "Ctrl+R"), std::pair(new_chat_, "Ctrl+N")}) {
        auto* shortcut = new QShortcut(this);
        shortcut->setKeys(QKeySequence::listFromString(keys));
        connect(shortcut, &QShortcut::activated, button, [this, pressed = button] {
            if (!trial_->is_busy() && pressed->isVisible()) pressed->click();
        });
    }
    connect(send_, &QPushButton::clicked, this, [this] { trial_->is_busy() ? trial_->stop() : send(); });
    connect(regenerate_, &QPushButton::clicked, this, [this] { request(turns_); });
    connect(new_chat_, &QPushButton::clicked, this, &ChatWindow::start_over);
    connect(trial_, &app::PromptTrial::changed, this, &ChatWindow::show_state);
    connect(trial_, &app::PromptTrial::generated, this, [this](const app::TrialResult& result) {
        // The message stays in its box until it has been answered, so that a failure does not lose it.
        if (pending_.size() > turns_.size() && prompt_->text() == pending_.back().message) prompt_->clear();
        turns_ = pending_;
        const app::TrialResponse& answer = result.passes[0].front();
        turns_.back().response =
            answer.conversation ? answer.conversation->turns.back().content : answer.response;
        show_result(result);
        show_state();
    });
    connect(&checkpoints_, &app::CheckpointList::changed, this, &ChatWindow::list_checkpoints);
    checkpoints_.set_active(true);
    notice_->show_content();
    show_result({});
    show_state();
}

bool ChatWindow::eventFilter(QObject* watched, QEvent* event) {
    const auto* key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event) : nullptr;
    if (watched != prompt_ || key == nullptr || !key->matches(QKeySequence::InsertParagraphSeparator))
        return InspectWindow::eventFilter(watched, event);
    if (!trial_->is_busy()) send_->click();
    return true;
}

QLayout* ChatWindow::make_settings() {
    checkpoint_->setObjectName("chat checkpoint");
    checkpoint_->setAccessibleName("Checkpoint");
    checkpoint_->setMinimumWidth(220);
    checkpoint_->setPlaceholderText("Reading the checkpoints…");
    device_->setAccessibleName("Device");
    device_->addItems({"On the CPU", "On the first GPU"});
    device_->setToolTip("A live run may leave too little GPU memory free.");
    as_message_->setObjectName("as message");
    as_message_->setToolTip("Apply the model's chat template to the prompt.");
    temperature_->setToolTip("0 always takes the likeliest token.");
    QHBoxLayout* row = make_row();
    row->addWidget(checkpoint_);
    row->addWidget(device_);
    for (const auto& [field, caption] :
         {std::pair(temperature_, "Temperature"), std::pair(max_tokens_, "Max tokens")}) {
        field->setObjectName(QString(caption).toLower());
        field->setAccessibleName(caption);
        field->setFixedWidth(64);
        row->addSpacing(kGap);
        row->addWidget(make_label(caption, "muted"));
        row->addWidget(field);
    }
    row->addSpacing(kGap);
    row->addWidget(as_message_);
    row->addSpacing(kGap);
    row->addWidget(state_, 1);
    return row;
}

QLayout* ChatWindow::make_composer() {
    prompt_->setObjectName("chat message");
    prompt_->setAccessibleName("Message");
    prompt_->installEventFilter(this);
    send_->setObjectName("send");
    send_->setToolTip("Enter");
    send_->setMinimumWidth(84);
    regenerate_->setObjectName("regenerate");
    regenerate_->setToolTip("Answer the last message again, with the settings above (Ctrl+R)");
    new_chat_->setObjectName("new chat");
    new_chat_->setToolTip("Ctrl+N");
    QHBoxLayout* row = make_row();
    row->addWidget(prompt_, 1);
    for (QPushButton* button : {send_, regenerate_, new_chat_}) row->addWidget(button, 0, Qt::AlignBottom);
    return row;
}

QWidget* ChatWindow::make_content() {
    columns_->setObjectName("chat columns");
    columns_->setAccessibleName("The row's other columns");
    const bool has_environment = !app::json_at(config_, "environment").empty();
    columns_->setPlaceholderText(QString(R"(Columns for the %1, as in {"topic": "films"})")
                                     .arg(has_environment ? "environment" : "template"));
    transcript_area_->setObjectName("transcript");
    transcript_area_->setAccessibleName("Conversation");
    QScrollBar* scroll_bar = transcript_area_->verticalScrollBar();
    connect(scroll_bar, &QScrollBar::rangeChanged, scroll_bar,
            [scroll_bar](int, int max) { scroll_bar->setValue(max); });
    rendered_prompt_->setProperty("role", "excerpt");
    rendered_prompt_->setPlaceholderText("The prompt as the models saw it appears here.");
    rendered_prompt_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    transcript_area_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* texts = new QGridLayout;
    texts->setHorizontalSpacing(kGap);
    texts->setVerticalSpacing(4);
    texts->setRowStretch(1, 1);
    texts->addWidget(make_label("Conversation", "strong"), 0, 0);
    texts->addWidget(make_label("As the models see it", "strong"), 0, 1);
    texts->addWidget(transcript_area_, 1, 0);
    texts->addWidget(rendered_prompt_, 1, 1);
    auto* responses = new QGridLayout;
    responses->setSpacing(kGap);
    for (int i = 0; i < std::ssize(panes_); ++i) {
        responses->addWidget(panes_.at(i), i / 2, i % 2);
        for (QGridLayout* grid : {texts, responses}) grid->setColumnStretch(i % 2, 1);
    }
    auto* content = new QWidget;
    QVBoxLayout* outer = make_column(content, {}, 10);
    outer->addLayout(make_settings());
    outer->addWidget(columns_);
    outer->addLayout(texts, 1);
    outer->addLayout(responses, has_environment ? 3 : 1);
    outer->addWidget(bar_);
    outer->addWidget(banner_);
    outer->addLayout(make_composer());
    columns_->setVisible(!app::string_at(config_, "data.template").isEmpty() ||
                         !app::json_at(config_, "data.draw").empty() ||
                         !app::json_at(config_, "generation.second_pass").empty() || has_environment);
    device_->setVisible(app::string_at(config_, "devices.type") == "cuda");
    return content;
}

void ChatWindow::load_row(Json row) {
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

void ChatWindow::list_checkpoints() {
    const int chosen =
        checkpoint_->count() > 0 ? checkpoint_->currentData().toInt() : first_step_.value_or(-1);
    checkpoint_->clear();
    for (const ListedCheckpoint& each : checkpoints_.all()) {
        if (each.problem.empty()) checkpoint_->addItem(app::checkpoint_title(each), each.step);
    }
    checkpoint_->setCurrentIndex(std::max(0, checkpoint_->findData(chosen)));
    if (checkpoint_->count() > 0) {
        notice_->show_content();
    } else {
        notice_->show_notice("This run has no checkpoint to chat with", checkpoints_.failure().isEmpty()
                                                                            ? "See its Checkpoints tab."
                                                                            : checkpoints_.failure());
    }
    show_state();
}

void ChatWindow::send() {
    if (!turns_.empty() && prompt_->text().isEmpty())
        return banner_->show_message("Type a follow-up, or press Regenerate.");
    std::vector<app::ChatTurn> turns = turns_;
    turns.push_back({prompt_->text(), {}});
    request(std::move(turns));
}

void ChatWindow::request(std::vector<app::ChatTurn> turns) {
    pending_ = std::move(turns);
    trial_->generate({pending_, as_message_->isChecked(), columns_->text(), temperature_->text(),
                      max_tokens_->text(), checkpoint_->currentData().toInt(), device_->currentIndex() == 1});
    prompt_->setFocus();
}

void ChatWindow::start_over() {
    turns_.clear();
    rendered_prompt_->set_text({});
    show_result({});
    show_state();
    prompt_->setFocus();
}

// The last response is in the panes below.
void ChatWindow::show_turns(const std::vector<app::ChatTurn>& turns) {
    clear_layout(transcript_);
    for (const app::ChatTurn& turn : turns) {
        for (const bool is_user : {true, false}) {
            if (!is_user && &turn == &turns.back()) continue;
            QFrame* card = make_frame(is_user ? "card" : "member");
            QHBoxLayout* row = make_row(card, {10, 6, 10, 6});
            QLabel* speaker = make_label(is_user ? "You" : "Model", "muted");
            speaker->setFixedWidth(44);
            row->addWidget(speaker, 0, Qt::AlignTop);
            row->addWidget(make_paragraph(is_user ? turn.message : turn.response), 1);
            transcript_->addWidget(card);
        }
    }
    if (turns.empty())
        transcript_->addWidget(
            make_paragraph("Type a message below. It gets the run's system prompt and templates.", "muted"));
    transcript_->addStretch();
}

void ChatWindow::show_state() {
    using State = app::PromptTrial::State;
    const bool is_busy = trial_->is_busy();
    send_->setText(is_busy ? "Stop" : "Send");
    send_->setEnabled(is_busy || checkpoint_->count() > 0);
    for (QPushButton* button : {regenerate_, new_chat_}) button->setEnabled(!is_busy && !turns_.empty());
    prompt_->setPlaceholderText(turns_.empty()
                                    ? "Type a prompt, or a JSON list of messages. Shift+Enter adds a line."
                                    : "Type a follow-up");
    prompt_->viewport()->update();  // Qt does not repaint a placeholder that changes while shown
    state_->set_text(trial_->state() == State::Loading      ? "Loading the two models, and generating…"
                     : trial_->state() == State::Generating ? "Generating…"
                                                            : "");
    banner_->show_message(trial_->failure());
    show_turns(is_busy ? pending_ : turns_);
}

void ChatWindow::show_result(const app::TrialResult& result) {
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
        pane.show_response(describe_trial(generated), generated.response, generated.tokens,
                           generated.conversation);
        texts << pane.text;
    }
    bar_->set_texts(texts);
}

}  // namespace reins::ui
