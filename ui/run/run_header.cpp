#include "ui/run/run_header.h"

#include <QAction>
#include <QProgressBar>
#include <QToolButton>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"
#include "ui/widgets/text_line.h"

namespace reins::ui {
namespace {

constexpr int kProgressParts = 1000;

}  // namespace

RunHeader::RunHeader(app::AttachedRun& run, const QList<QAction*>& actions, QWidget* follow_up)
    : run_(run),
      follow_up_(follow_up),
      name_(make_label({}, "title")),
      watched_(make_label({}, "note")),
      state_(new MarkLabel({}, MarkLabel::Look::Pill)),
      words_(new TextLine),
      progress_(new QProgressBar) {
    name_->setToolTip(plain_tip(run.folder()));
    watched_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    watched_->hide();
    state_->setObjectName("run state");
    progress_->setRange(0, kProgressParts);
    progress_->setTextVisible(false);
    progress_->setAccessibleName("Progress");

    QHBoxLayout* row = make_row();
    row->addWidget(name_);
    if (!run.host().is_local())
        row->addWidget(
            make_label("on " + fontMetrics().elidedText(run.host().name, Qt::ElideRight, 120), "muted"));
    row->addSpacing(4);
    row->addWidget(state_);
    row->addSpacing(4);
    row->addWidget(words_, 1);
    for (QAction* action : actions) {
        auto* button = new QToolButton;
        button->setObjectName(action->objectName());
        button->setProperty("role", "labelled");
        button->setDefaultAction(action);
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        row->addWidget(button);
        buttons_ << button;
    }
    row->addWidget(follow_up);
    row->addWidget(watched_);
    QVBoxLayout* column = make_column(this, {}, 10);
    column->addLayout(row);
    column->addWidget(progress_);
    connect(&run, &app::AttachedRun::status_changed, this, &RunHeader::show_status);
    connect(&run, &app::AttachedRun::records_added, this, &RunHeader::show_status);
    show_status();
}

void RunHeader::show_status() {
    const std::optional<Status>& status = run_.status();
    name_->setText(fontMetrics().elidedText(app::one_line(run_.name()), Qt::ElideMiddle, 220));
    if (!run_.link().trouble.isEmpty()) return state_->set_mark({Glyph::Alert, Tone::Warning, "no link"});
    if (!status) return state_->set_mark({Glyph::Ring, Tone::Muted, "reading"});
    state_->set_mark(run_.is_restarting() ? Mark{Glyph::Ring, Tone::Accent, "resuming"}
                                          : run_mark(status->state));
    QStringList words{app::progress_in_words(*status), app::outcome_in_words(*status)};
    if (const app::RunEvent* restart = run_.last_restart())
        words << app::counted(restart->restart, "restart");
    words.removeAll(QString());
    words_->set_text(words.join(" · "));
    // None of the others applies to a finished run.
    const bool finished = status->state == RunState::Finished;
    const bool watched = !status->watched.empty();
    for (QWidget* button : buttons_) button->setVisible(!finished && !watched);
    follow_up_->setVisible(finished && !watched);
    watched_->setVisible(watched);
    watched_->setText(
        QString("Reins only watches: %1 trains this run.\nStop or resume it where you launched it.")
            .arg(app::one_line(app::qt(status->watched))));
    const int64_t done = status->download ? status->download->done_bytes : status->step;
    const int64_t total = status->download ? status->download->total_bytes : status->steps;
    progress_->setValue(total > 0 ? static_cast<int>(done * kProgressParts / total) : 0);
    restyle(progress_, "idle", has_ended(status->state));
}

}  // namespace reins::ui
