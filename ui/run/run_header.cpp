#include "ui/run/run_header.h"

#include <QAction>
#include <QProgressBar>
#include <QToolButton>

#include "app/backend/document_fields.h"
#include "app/checkpoints/checkpoint_list.h"
#include "app/run/attached_run.h"
#include "app/run/run_description.h"
#include "app/widgets/formatting.h"
#include "app/window/listed_run.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

constexpr int kProgressMaximum = 1000;

}  // namespace

RunHeader::RunHeader(app::AttachedRun& run, const QList<QAction*>& actions, QWidget* follow_up)
    : run_(run),
      follow_up_(follow_up),
      name_(make_label({}, "title")),
      watched_(make_label({}, "note")),
      state_(new StateBadge({}, StateBadge::Shape::Pill)),
      summary_(new ElidedLabel),
      progress_(new QProgressBar) {
    name_->setToolTip(plain_tooltip(run.folder()));
    watched_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    watched_->hide();
    state_->setObjectName("run state");
    progress_->setRange(0, kProgressMaximum);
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
    row->addWidget(summary_, 1);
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
    QVBoxLayout* column = make_column(this, {}, 3);
    column->addLayout(row);
    column->addLayout(make_description());
    column->addWidget(progress_);
    connect(&run, &app::AttachedRun::status_changed, this, &RunHeader::show_status);
    connect(&run, &app::AttachedRun::records_added, this, &RunHeader::show_status);
    show_status();
}

QLayout* RunHeader::make_description() {
    QLabel* training = make_label({}, "muted");
    training->setObjectName("run description");
    forked_from_ = make_label({}, "muted");
    parent_link_ = make_button({}, "inline");
    parent_link_->setObjectName("parent run");
    parent_link_->setCursor(Qt::PointingHandCursor);
    parent_link_->setToolTip("Open the run that this one was forked from");
    parent_link_->hide();
    forked_at_ = make_label({}, "muted");
    QHBoxLayout* row = make_row(nullptr, {0, 0, 0, 3}, 0);
    for (QWidget* part : std::initializer_list<QWidget*>{training, forked_from_, parent_link_, forked_at_}) {
        part->setMinimumWidth(1);  // long names must not widen the window
        row->addWidget(part);
    }
    row->addStretch(1);
    const auto describe = [this, training] {
        const QString text = app::describe_training(app::parse_document(run_.config_text()));
        training->setText(fontMetrics().elidedText(text, Qt::ElideMiddle, 520));
    };
    connect(&run_, &app::AttachedRun::config_changed, this, describe);
    connect(parent_link_, &QPushButton::clicked, this, [this] { emit parent_requested(parent_folder_); });
    describe();
    return row;
}

void RunHeader::show_origin(const ForkOrigin& origin, const app::ListedRun* parent) {
    parent_folder_ = app::qt(origin.run);
    QString name = fontMetrics().elidedText(
        app::one_line(parent != nullptr ? parent->name() : parent_folder_.section('/', -1)), Qt::ElideLeft,
        240);
    forked_from_->setText(" · forked from " + (parent != nullptr ? QString() : name));
    parent_link_->setText(name.replace('&', "&&"));
    parent_link_->setVisible(parent != nullptr);
    forked_at_->setText(QString(" at step %1").arg(origin.step));
}

void RunHeader::show_status() {
    const std::optional<Status>& status = run_.status();
    name_->setText(fontMetrics().elidedText(app::one_line(run_.name()), Qt::ElideLeft, 220));
    if (!run_.link().error.isEmpty()) return state_->set_badge({Icon::Alert, ColorRole::Warning, "offline"});
    if (!status) return state_->set_badge({Icon::Ring, ColorRole::Muted, "loading"});
    state_->set_badge(run_.is_restarting() ? Badge{Icon::Ring, ColorRole::Accent, "resuming"}
                                           : run_badge(status->state));
    QStringList parts{app::format_run_progress(*status), app::format_run_outcome(*status)};
    if (const app::RunEvent* restart = run_.last_restart())
        parts << app::counted(restart->restart, "restart");
    parts.removeAll(QString());
    summary_->set_text(parts.join(" · "));
    // Of these buttons only Resume, the first, applies to an ended run, and none to a finished one.
    const bool ended = has_ended(status->state);
    const bool finished = status->state == RunState::Finished;
    const bool watched = !status->watched.empty();
    for (QWidget* button : buttons_)
        button->setVisible(!finished && !watched && (!ended || button == buttons_.front()));
    follow_up_->setVisible(ended && app::has_checkpoint(run_) && !run_.is_restarting());
    watched_->setVisible(watched);
    watched_->setText(
        QString("Reins only watches: %1 trains this run.\nStop or resume it where you launched it.")
            .arg(app::one_line(app::qt(status->watched))));
    const int64_t done = status->download ? status->download->done_bytes : status->step;
    const int64_t total = status->download ? status->download->total_bytes : status->steps;
    progress_->setValue(total > 0 ? static_cast<int>(done * kProgressMaximum / total) : 0);
    set_style_property(progress_, "idle", has_ended(status->state));
}

}  // namespace reins::ui
