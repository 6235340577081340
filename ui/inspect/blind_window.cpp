#include "ui/inspect/blind_window.h"

#include <QDir>
#include <QFileDialog>
#include <QLineEdit>
#include <QShortcut>
#include <QToolButton>

#include "app/backend/document_fields.h"
#include "app/inspect/win_rate.h"
#include "app/run/attached_run.h"
#include "app/run/record_parsing.h"
#include "app/widgets/formatting.h"
#include "ui/inspect/response_pane.h"
#include "ui/theme/icon.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/notice_stack.h"
#include "ui/widgets/save_dialog.h"

namespace reins::ui {
namespace {

QString format_prompt(const Json& prompt) {
    if (!prompt.is_array()) return app::column_text(prompt);
    QStringList turns;
    for (const Json& message : prompt)
        turns << app::string_at(message, "role") + ": " + app::string_at(message, "content");
    return turns.join('\n');
}

}  // namespace

void BlindWindow::open(app::AttachedRun& run, QWidget* owner) {
    auto* window = new BlindWindow(run, owner);
    window->present(window->notice_);
}

BlindWindow::BlindWindow(app::AttachedRun& run, QWidget* owner)
    : InspectWindow("Blind A/B",
                    "Which response is better? Each choice is saved at once, for reward_model and dpo.",
                    owner),
      run_(run),
      source_(new ComboBox),
      file_(new QLineEdit(app::qt((data_folder() / "preferences").string()) + '/' +
                          run.folder().section('/', -1) + ".jsonl")),
      banner_(new Banner),
      prompt_(new LongText("Compared prompt")),
      panes_{new ResponsePane("Response A"), new ResponsePane("Response B")},
      notice_(new NoticeStack(make_texts())),
      count_(make_label({}, "muted")),
      result_title_(make_paragraph({}, "heading")),
      result_rate_(make_paragraph({}, "hero")),
      result_interval_(make_paragraph({}, "strong")),
      result_details_(make_paragraph({}, "muted")),
      result_(make_result()) {
    notice_->addWidget(result_);
    column()->addLayout(make_top_row());
    column()->addWidget(banner_);
    column()->addWidget(notice_, 1);
    column()->addLayout(make_verdict_row());
    notice_->setFocusPolicy(Qt::ClickFocus);
    connect(&session_, &app::LabelingSession::changed, this, &BlindWindow::show_state);
    use_file();
}

QLayout* BlindWindow::make_top_row() {
    source_->setObjectName("pairs from");
    source_->setAccessibleName("Where the pairs come from");
    source_->addItems({"From two steps", "From one group"});
    const Json config = app::parse_document(run_.config_text());
    source_->setCurrentIndex(app::number_at(config, "batch.samples_per_prompt") > 1 ? 1 : 0);
    add_other_runs(run_, source_, "This run against ");
    file_->setObjectName("preference file");
    file_->setAccessibleName("The preference file, on this machine");
    QToolButton* browse =
        make_tool_button("choose file", make_icon(Icon::Folder), "Choose the preference file");
    connect(source_, &QComboBox::activated, this, &BlindWindow::use_source);
    connect(file_, &QLineEdit::returnPressed, this, [this] {
        use_file();
        notice_->setFocus();
    });
    connect(file_, &QLineEdit::editingFinished, this, [this] {
        if (isVisible() && file_->text() != file_in_use_) use_file();
    });
    connect(browse, &QToolButton::clicked, this, [this] {
        QFileDialog* dialog = make_save_dialog(this, "Add choices to", file_->text(), "JSON Lines (*.jsonl)");
        dialog->setOption(QFileDialog::DontConfirmOverwrite);
        connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& file) {
            file_->setText(file);
            use_file();
        });
        dialog->open();
    });
    QHBoxLayout* row = make_row();
    row->addWidget(make_label("Pairs", "muted"));
    row->addWidget(source_);
    row->addSpacing(kGap);
    row->addWidget(make_label("Add choices to", "muted"));
    row->addWidget(file_, 1);
    row->addWidget(browse);
    return row;
}

QWidget* BlindWindow::make_texts() {
    prompt_->setPlaceholderText("The prompt is empty.");
    panes_[0]->title->setText("A");
    panes_[1]->title->setText("B");
    QHBoxLayout* sides = make_row(nullptr, {0, 6, 0, 0}, kGap);
    for (ResponsePane* pane : panes_) sides->addWidget(pane, 1);
    auto* texts = new QWidget;
    QVBoxLayout* outer = make_column(texts, {}, 4);
    outer->addWidget(make_label("Prompt", "strong"));
    outer->addWidget(prompt_, 1);
    outer->addLayout(sides, 3);
    for (LongText* text : std::initializer_list<LongText*>{prompt_, panes_[0]->text, panes_[1]->text})
        text->setFont(scaled_font(1.1));
    return texts;
}

QWidget* BlindWindow::make_result() {
    result_rate_->setObjectName("win rate");
    result_interval_->setObjectName("win rate interval");
    auto* page = new QWidget;
    QVBoxLayout* lines = make_column(page, {220, 0, 220, 0}, 8);
    lines->addStretch(4);
    for (QLabel* label : {result_title_, result_rate_, result_interval_, result_details_}) {
        label->setAlignment(Qt::AlignHCenter);
        lines->addWidget(label);
    }
    lines->addStretch(5);
    return page;
}

QPushButton* BlindWindow::make_key_button(const QString& name, const QString& text, const QString& keys,
                                          const std::function<void()>& callback) {
    QPushButton* button = make_button(text);
    button->setObjectName(name);
    button->setToolTip(QString(keys).replace("; ", " or "));
    auto* shortcut = new QShortcut(this);
    shortcut->setKeys(QKeySequence::listFromString(keys));
    shortcut->setAutoRepeat(false);
    connect(shortcut, &QShortcut::activated, button, &QPushButton::click);
    connect(button, &QPushButton::clicked, this, callback);
    return button;
}

QLayout* BlindWindow::make_verdict_row() {
    using app::Verdict;
    verdict_buttons_ = {make_key_button("a is better", "←  A is better", "Left; A",
                                        [this] { session_.choose(Verdict::Left); }),
                        make_key_button("tie", "Tie (T)", "T", [this] { session_.choose(Verdict::Tie); }),
                        make_key_button("b is better", "B is better  →", "Right; B",
                                        [this] { session_.choose(Verdict::Right); }),
                        make_key_button("skip", "Skip (S)", "S", [this] { session_.skip(); })};
    undo_ = make_key_button("undo", "Undo (U)", "U; Ctrl+Z", [this] { session_.undo(); });
    result_button_ = make_key_button("show result", {}, "R", [this] { toggle_result(); });
    result_button_->setToolTip(
        "The win rate so far. Seeing it makes your earlier choices final, so that undoing one cannot reveal "
        "its sides. (R)");
    for (const int side : {0, 2}) {
        verdict_buttons_[side]->setProperty("role", "primary");
        verdict_buttons_[side]->setFixedWidth(150);
    }
    count_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    QHBoxLayout* right = make_row();
    right->addStretch();
    right->addWidget(verdict_buttons_[3]);
    right->addWidget(undo_);
    right->addWidget(result_button_);
    QHBoxLayout* row = make_row();
    row->addWidget(count_, 1);
    for (int i = 0; i < 3; ++i) row->addWidget(verdict_buttons_[i]);
    row->addLayout(right, 1);
    return row;
}

void BlindWindow::use_file() {
    file_in_use_ = file_->text();
    session_.set_file(file_in_use_.startsWith("~/") ? QDir::homePath() + file_in_use_.mid(1) : file_in_use_);
    use_source();
}

void BlindWindow::use_source() {
    result_requested_ = false;
    const QString other = source_->currentData().toString();
    const app::Pairing pairing =
        source_->currentIndex() == 0 ? app::Pairing::AcrossSteps : app::Pairing::WithinGroups;
    session_.set_source(other.isEmpty() ? app::pairs_of_run(run_, pairing)
                                        : app::pairs_of_two_runs(run_, other));
}

// The result replaces the pair, and covers only the earlier choices, so it reveals nothing about that pair.
void BlindWindow::toggle_result() {
    if (session_.state() != app::LabelingSession::State::AwaitingChoice) return;
    result_requested_ = !result_requested_;
    session_.forget_history();
    show_state();
}

void BlindWindow::show_result(bool is_final) {
    const std::string run = run_.folder().toStdString();
    const std::string other = source_->currentData().toString().toStdString();
    const bool by_step = source_->currentIndex() == 0;
    const std::vector<app::Judgement>& judgements = session_.judgements();
    const app::WinRate result = !other.empty() ? app::run_against_run(judgements, run, other)
                                : by_step      ? app::later_against_earlier(judgements, run)
                                               : app::higher_against_lower_reward(judgements, run);
    const QString next =
        is_final ? "Choose other pairs above, or use the file as the training data of reward_model or dpo."
                 : "Press R to continue.";
    if (result.total() == 0) {
        return notice_->show_notice(
            is_final ? "No pair is left" : "No result yet",
            QString("A pair is two different responses to one prompt that you have "
                    "not judged yet. A win rate needs choices between %1. ")
                    .arg(!other.empty() ? "these two runs, so they need eval prompts in common"
                         : by_step      ? "two steps"
                                        : "responses with different rewards") +
                next);
    }
    const auto as_percent = [](double fraction) { return QString::number(100 * fraction, 'f', 0) + '%'; };
    const app::Interval interval = app::wilson_interval(result);
    result_title_->setText("Win rate of " +
                           (!other.empty()
                                ? run_.name() + " against " + source_->currentData(kRunNameRole).toString()
                            : by_step ? "the later step against the earlier"
                                      : "the higher reward against the lower"));
    result_rate_->setText(as_percent(result.rate()));
    result_interval_->setText("95% interval: " + as_percent(interval.low) + " to " +
                              as_percent(interval.high));
    result_details_->setText(
        QString(
            "Won %1, lost %2, tied %3. A tie counts as half a win, and the interval is Wilson's. %4\n\n%5%6")
            .arg(result.wins)
            .arg(result.losses)
            .arg(result.ties)
            .arg(interval.low > 0.5 || interval.high < 0.5
                     ? "It excludes 50%, so the difference is unlikely to be chance."
                     : "It includes 50%, so these choices do not show a difference.",
                 is_final ? "No pair is left. " : "", next));
    notice_->setCurrentWidget(result_);
}

void BlindWindow::show_state() {
    using State = app::LabelingSession::State;
    const State state = session_.state();
    const bool has_pair = state == State::AwaitingChoice || state == State::Saving;
    for (QPushButton* button : verdict_buttons_) button->setEnabled(has_pair && !result_requested_);
    result_button_->setEnabled(has_pair);
    result_button_->setText(result_requested_ ? "Continue (R)" : "Result (R)");
    undo_->setEnabled(session_.can_undo());
    count_->setText(app::counted(session_.preferences(), "preference") + " and " +
                    app::counted(session_.ties(), "tie") + " saved");
    banner_->show_message(has_pair ? session_.failure() : QString());
    if (state == State::Exhausted || (has_pair && result_requested_)) {
        show_result(!has_pair);
    } else if (has_pair) {
        const app::Comparison& pair = session_.comparison();
        const Json& prompt = pair.prompt_fields.at("prompt");
        notice_->show_content();
        prompt_->set_prompt(format_prompt(prompt), prompt.is_array());
        panes_[0]->show_response({}, app::qt(pair.left.response), {}, pair.left.conversation);
        panes_[1]->show_response({}, app::qt(pair.right.response), {}, pair.right.conversation);
    } else if (state == State::Loading) {
        notice_->show_notice("Looking for a pair…", "A large run is indexed first.");
    } else {
        notice_->show_notice("Nothing can be compared",
                             session_.failure() + "\nPress Enter in the file field to try again.");
    }
}

}  // namespace reins::ui
