#include "ui/preflight/probe_page.h"

#include <QKeyEvent>

#include "app/editor/config_draft.h"
#include "app/preflight/preflight.h"
#include "app/preflight/reward_probe.h"
#include "app/widgets/formatting.h"
#include "ui/preflight/side_card.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/growing_text.h"

namespace reins::ui {

ProbePage::ProbePage(const app::ConfigDraft& draft, const app::Preflight& preflight)
    : draft_(draft),
      preflight_(preflight),
      probe_(new app::RewardProbe(draft, this)),
      texts_(new SideCard("Try the rewards")),
      scores_(new SideCard("Reward")),
      prompt_(add_box("Prompt", "Text, or a chat as JSON")),
      columns_(add_box("Columns", R"(none, or as in {"answer": "12"})")),
      response_(add_box("Response", "Type what the model might answer")) {
    columns_->setFont(fixed_font());
    setFocusProxy(response_);
    QPushButton* button = make_button("Score", "small");
    button->setObjectName("score");
    button->setToolTip("Ctrl+Enter, in one of these boxes");
    texts_->add_to_heading(button);
    QVBoxLayout* column = make_column(this, {0, 0, 2, kPageMargin}, 10);
    column->addWidget(texts_);
    column->addWidget(scores_);
    column->addStretch();

    debounce_timer_.setSingleShot(true);
    debounce_timer_.setInterval(300);
    connect(&debounce_timer_, &QTimer::timeout, this, &ProbePage::score);
    connect(button, &QPushButton::clicked, this, &ProbePage::score);
    connect(probe_, &app::RewardProbe::changed, this, &ProbePage::show_scores);
    connect(&preflight, &app::Preflight::changed, this, &ProbePage::on_preflight_changed);
    connect(probe_, &app::RewardProbe::first_row, this,
            [this](const QString& prompt, const QString& columns) {
                // Do not overwrite what the user has typed.
                for (const auto& [box, text] : {std::pair{prompt_, prompt}, {columns_, columns}}) {
                    if (box->document()->isModified()) continue;
                    // Opening a configuration must not trigger scoring, since scoring runs its code.
                    const QSignalBlocker blocker(box);
                    box->setPlainText(text);
                    box->document()->setModified(false);
                }
            });
    show_scores();
}

GrowingText* ProbePage::add_box(const QString& title, const QString& placeholder) {
    auto* box = new GrowingText(5);
    box->setObjectName("probe " + title.toLower());
    box->setAccessibleName(title);
    box->setPlaceholderText(placeholder);
    box->installEventFilter(this);
    connect(box, &QPlainTextEdit::textChanged, this, &ProbePage::schedule_score);
    texts_->add_note(title);
    texts_->body()->addWidget(box);
    return box;
}

// On this page Ctrl+Enter scores the response, and must not start the run.
bool ProbePage::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() != QEvent::ShortcutOverride && event->type() != QEvent::KeyPress) return false;
    const auto* key = static_cast<QKeyEvent*>(event);
    if (!key->modifiers().testFlag(Qt::ControlModifier) ||
        (key->key() != Qt::Key_Return && key->key() != Qt::Key_Enter))
        return false;
    event->accept();
    if (event->type() == QEvent::KeyPress) score();
    return true;
}

void ProbePage::showEvent(QShowEvent* /*event*/) {
    show_scores();
    on_preflight_changed();
}

void ProbePage::hideEvent(QHideEvent* /*event*/) {
    debounce_timer_.stop();
    // The window may be in its destructor, where no widget can be created. showEvent() updates the scores
    // later.
    const QSignalBlocker blocker(probe_);
    probe_->unload();
}

void ProbePage::on_preflight_changed() {
    texts_->setVisible(draft_.uses_rewards());
    if (!draft_.uses_rewards() || probe_->state() == app::RewardProbe::State::Idle) show_scores();
    if (isVisible() && draft_.uses_rewards() && preflight_.is_current() && preflight_.report().preview)
        probe_->read_first_row();
}

void ProbePage::schedule_score() {
    if (isVisible() && !probe_->sends_requests() && !response_->text().isEmpty()) debounce_timer_.start();
}

void ProbePage::score() {
    debounce_timer_.stop();
    probe_->score({prompt_->text(), columns_->text(), response_->text()});
}

void ProbePage::show_scores() {
    using State = app::RewardProbe::State;
    scores_->clear();
    const State state = draft_.uses_rewards() ? probe_->state() : State::Idle;
    scores_->set_title(state == State::Failed  ? "Not scored"
                       : draft_.uses_rewards() ? "Reward"
                                               : "No rewards");
    set_style_property(scores_, "trouble", state == State::Failed ? "danger" : "");
    if (!draft_.uses_rewards()) {
        scores_->add_note(app::qt(draft_.algorithm()) +
                          " learns from the data alone. See its rows under Data.");
    } else if (state == State::Failed) {
        scores_->add_note(app::abbreviated(probe_->failure()), "")
            ->setToolTip(plain_tooltip(probe_->failure()));
    } else if (state == State::Loading) {
        scores_->add_note("Loading the rewards. A model that is not cached yet is downloaded first.");
    } else if (probe_->rewards().empty()) {
        scores_->add_note(probe_->sends_requests()
                              ? "Type a response and press Score. That sends it to the reward's server."
                          : response_->text().isEmpty() ? "Type a response to see each reward's score."
                                                        : "Press Score, or keep typing.");
    } else {
        scores_->set_value(app::format_number(probe_->total()));
        for (const app::ProbedReward& reward : probe_->rewards()) {
            const QString weight =
                reward.weight == 1 || !reward.value ? "" : " × " + app::format_number(reward.weight);
            QHBoxLayout* row = scores_->add_value_row(
                reward.name, reward.value ? app::format_number(reward.value) + weight : "no score");
            row->itemAt(1)->widget()->setObjectName("probed " + reward.name);
            for (const QString& field : reward.fields)
                scores_->add_note(field)->setContentsMargins(12, 0, 0, 0);
        }
        if (probe_->was_truncated())
            scores_->add_note("The text was truncated to fit a reward model.", "warning");
    }
}

}  // namespace reins::ui
