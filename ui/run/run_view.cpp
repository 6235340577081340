#include "ui/run/run_view.h"

#include <QTabBar>
#include <QTabWidget>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/alerts/alert_banner.h"
#include "ui/alerts/live_change_dialog.h"
#include "ui/checkpoints/checkpoint_dialogs.h"
#include "ui/checkpoints/checkpoints_page.h"
#include "ui/curves/curves_page.h"
#include "ui/explain/explain_window.h"
#include "ui/hosts/link_banner.h"
#include "ui/log/log_page.h"
#include "ui/prompts/prompts_page.h"
#include "ui/ranks/ranks_page.h"
#include "ui/run/config_page.h"
#include "ui/run/follow_up_button.h"
#include "ui/run/run_header.h"
#include "ui/samples/samples_page.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {

RunView::RunView(app::AttachedRun& run, app::CurveOptions& options, const QList<QAction*>& actions)
    : run_(run),
      diagnosis_(new Banner("Show the ranks")),
      alerts_(new AlertBanner(run)),
      outcome_(Banner::dismissable()),
      tabs_(new QTabWidget),
      samples_(new SamplesPage(run)) {
    auto* curves = new CurvesPage(run, options);
    auto* prompts = new PromptsPage(run);
    auto* checkpoints = new CheckpointsPage(run);
    auto* ranks = new RanksPage(run);
    auto* config = new ConfigPage(run);
    auto* log = new LogPage(run);
    for (QWidget* page :
         std::initializer_list<QWidget*>{curves, samples_, prompts, checkpoints, ranks, config, log}) {
        tabs_->addTab(page, kTabTitles.at(tabs_->count()));
    }
    tabs_->tabBar()->setDrawBase(false);
    diagnosis_->setObjectName("diagnosis");

    auto* content = new QWidget;
    QVBoxLayout* top = make_column(nullptr, {kPageMargin, 14, kPageMargin, 0}, 10);
    auto* follow_up = new FollowUpButton(run);
    QPushButton* longer = make_button("Train longer…");
    longer->setObjectName("train longer");
    longer->setToolTip("Continue this run for more steps (Ctrl+Shift+T)");
    auto* next_steps = new QWidget;
    make_row(next_steps)->addWidget(longer);
    next_steps->layout()->addWidget(follow_up);
    next_steps->hide();
    top->addWidget(new RunHeader(run, actions, next_steps));
    top->addWidget(make_link_banner(run));
    top->addWidget(outcome_);
    top->addWidget(diagnosis_);
    top->addWidget(alerts_);
    QVBoxLayout* column = make_column(content, {}, 4);
    column->addLayout(top);
    column->addWidget(tabs_, 1);
    auto* notice = new NoticeStack(content);
    notice->show_content();
    make_column(this)->addWidget(notice);

    connect(curves, &CurvesPage::samples_requested, this, [this](int step) {
        samples_->show_step(step);
        show_tab(Samples);
    });
    connect(curves, &CurvesPage::sample_requested, this, [this](int step, int64_t ordinal) {
        samples_->show_sample(step, ordinal);
        show_tab(Samples);
    });
    connect(curves, &CurvesPage::copy_requested, this, &RunView::copy_requested);
    connect(curves, &CurvesPage::fork_requested, this, &RunView::fork_requested);
    connect(curves, &CurvesPage::explain_requested, this, &RunView::explain_step);
    connect(prompts, &PromptsPage::samples_requested, this, [this](const app::SampleFilter& filter) {
        samples_->show_matching(filter);
        show_tab(Samples);
    });
    connect(prompts, &PromptsPage::fork_without_requested, this,
            [this](const QList<qint64>& rows) { emit fork_without_requested(rows, std::nullopt); });
    connect(checkpoints, &CheckpointsPage::fork_requested, this, &RunView::fork_requested);
    connect(longer, &QPushButton::clicked, this, &RunView::train_longer);
    connect(ranks, &RanksPage::output_requested, this, [this, log](int rank) {
        log->show_rank(rank);
        show_tab(Log);
    });
    connect(samples_, &SamplesPage::weights_requested, this, [this] { adjust("rewards.0.weight"); });
    connect(config, &ConfigPage::copy_requested, this, &RunView::copy_requested);
    connect(follow_up, &FollowUpButton::selected, this, &RunView::follow_up_requested);
    connect(tabs_, &QTabWidget::currentChanged, this,
            [this](int tab) { diagnosis_->set_action_visible(tab != Ranks); });
    connect(tabs_, &QTabWidget::currentChanged, this, &RunView::tab_shown);
    connect(diagnosis_, &Banner::action_triggered, this, [this] { show_tab(Ranks); });
    connect(&run, &app::AttachedRun::refused, this,
            [this](const QString& message) { outcome_->show_message(message); });
    connect_alerts();
    connect(&run, &app::AttachedRun::unreadable, notice, [notice](const QString& message) {
        notice->show_notice("This run cannot be read",
                            message + "\nChoose another run on the left, or start a new one.");
    });
    connect(&run, &app::AttachedRun::status_changed, this, [this, notice] {
        if (run_.status()) notice->show_content();
        show_diagnosis();
    });
}

void RunView::connect_alerts() {
    tabs_->setCornerWidget(alerts_->list_corner());
    connect(alerts_, &AlertBanner::curve_requested, this, &RunView::show_step_on_curves);
    connect(alerts_, &AlertBanner::samples_requested, this, [this](int step) {
        samples_->show_step(step);
        show_tab(Samples);
    });
    connect(alerts_, &AlertBanner::phrases_requested, this, &RunView::show_rising_phrases);
    connect(alerts_, &AlertBanner::fork_requested, this, &RunView::fork_requested);
    connect(alerts_, &AlertBanner::copy_requested, this, &RunView::copy_requested);
    connect(alerts_, &AlertBanner::change_requested, this, &RunView::adjust);
}

void RunView::train_longer() {
    ask_to_train_longer(this, run_);
}

void RunView::export_model() {
    show_tab(Checkpoints);
    findChild<CheckpointsPage*>()->export_model();
}

void RunView::list_alerts() {
    alerts_->show_list();
}

void RunView::adjust(const QString& setting) {
    auto* dialog = new LiveChangeDialog(run_, setting, this);
    connect(dialog, &LiveChangeDialog::changed, this,
            [this](const QString& message) { outcome_->show_message(message, Banner::Level::Done); });
    connect(dialog, &LiveChangeDialog::fork_requested, this, &RunView::fork_with_weights_requested);
    dialog->open();
}

void RunView::show_tab(int tab) {
    tabs_->setCurrentIndex(tab);
    tabs_->currentWidget()->setFocus(Qt::ShortcutFocusReason);
}

void RunView::show_step_on_curves(int step, const QString& metric) {
    show_tab(Curves);
    findChild<CurvesPage*>()->show_step(step, metric);
}

void RunView::restore_tab(int tab) {
    tabs_->setCurrentIndex(tab);
}

void RunView::find_samples() {
    tabs_->setCurrentIndex(Samples);
    samples_->focus_filter();
}

void RunView::show_rising_phrases() {
    tabs_->setCurrentIndex(Samples);
    samples_->show_rising_phrases();
}

void RunView::explain_step(int step) {
    auto* window = new ExplainWindow(run_, step, this);
    connect(window, &ExplainWindow::fork_without_requested, this, &RunView::fork_without_requested);
    connect(window, &ExplainWindow::samples_requested, this, [this](int explained) {
        samples_->show_step(explained);
        show_tab(Samples);
        activateWindow();
    });
}

void RunView::show_diagnosis() {
    const std::optional<Status>& status = run_.status();
    if (!status || !status->diagnosis) return diagnosis_->show_message({});
    diagnosis_->show_message(
        app::abbreviated(app::qt(status->diagnosis->text)),
        status->state == RunState::Failed ? Banner::Level::Error : Banner::Level::Warning);
}

}  // namespace reins::ui
