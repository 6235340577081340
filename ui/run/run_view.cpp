#include "ui/run/run_view.h"

#include <QTabBar>
#include <QTabWidget>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/alerts/alert_banner.h"
#include "ui/alerts/live_change_dialog.h"
#include "ui/curves/curves_page.h"
#include "ui/hosts/link_banner.h"
#include "ui/log/log_page.h"
#include "ui/ranks/ranks_page.h"
#include "ui/run/config_page.h"
#include "ui/run/follow_up_button.h"
#include "ui/run/run_header.h"
#include "ui/samples/samples_page.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice.h"

namespace reins::ui {

RunView::RunView(app::AttachedRun& run, app::CurveChoices& choices, const QList<QAction*>& actions)
    : run_(run),
      diagnosis_(new Banner("Show the ranks")),
      alerts_(new AlertBanner(run)),
      outcome_(Banner::dismissable()),
      tabs_(new QTabWidget),
      samples_(new SamplesPage(run)) {
    auto* curves = new CurvesPage(run, choices);
    auto* ranks = new RanksPage(run);
    auto* config = new ConfigPage(run);
    auto* log = new LogPage(run);
    for (QWidget* page : std::initializer_list<QWidget*>{curves, samples_, ranks, config, log}) {
        tabs_->addTab(page, kTabTitles.at(tabs_->count()));
    }
    tabs_->tabBar()->setDrawBase(false);
    diagnosis_->setObjectName("diagnosis");

    auto* content = new QWidget;
    QVBoxLayout* top = make_column(nullptr, {kPageMargin, 14, kPageMargin, 0}, 10);
    auto* follow_up = new FollowUpButton(run.host(), run.folder());
    top->addWidget(new RunHeader(run, actions, follow_up));
    top->addWidget(make_link_banner(run));
    top->addWidget(outcome_);
    top->addWidget(diagnosis_);
    top->addWidget(alerts_);
    QVBoxLayout* column = make_column(content, {}, 4);
    column->addLayout(top);
    column->addWidget(tabs_, 1);
    auto* notice = new NoticeOr(content);
    notice->show_content();
    make_column(this)->addWidget(notice);

    connect(curves, &CurvesPage::samples_wanted, this, [this](int step) {
        samples_->show_step(step);
        show_tab(Samples);
    });
    connect(curves, &CurvesPage::sample_wanted, this, [this](int step, int64_t place) {
        samples_->show_sample(step, place);
        show_tab(Samples);
    });
    connect(curves, &CurvesPage::fork_wanted, this, &RunView::fork_wanted);
    connect(ranks, &RanksPage::output_wanted, this, [this, log](int rank) {
        log->show_rank(rank);
        show_tab(Log);
    });
    connect(config, &ConfigPage::copy_wanted, this, &RunView::copy_wanted);
    connect(follow_up, &FollowUpButton::chosen, this, &RunView::follow_up_wanted);
    connect(tabs_, &QTabWidget::currentChanged, this,
            [this](int tab) { diagnosis_->offer_action(tab != Ranks); });
    connect(tabs_, &QTabWidget::currentChanged, this, &RunView::tab_shown);
    connect(diagnosis_, &Banner::action_chosen, this, [this] { show_tab(Ranks); });
    connect(&run, &app::AttachedRun::refused, this,
            [this](const QString& message) { outcome_->say(message); });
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
    connect(alerts_, &AlertBanner::curve_wanted, this, &RunView::show_step_on_curves);
    connect(alerts_, &AlertBanner::samples_wanted, this, [this](int step) {
        samples_->show_step(step);
        show_tab(Samples);
    });
    connect(alerts_, &AlertBanner::phrases_wanted, this, &RunView::show_rising_phrases);
    connect(alerts_, &AlertBanner::fork_wanted, this, &RunView::fork_wanted);
    connect(alerts_, &AlertBanner::change_wanted, this, &RunView::adjust);
}

void RunView::list_alerts() {
    alerts_->show_list();
}

void RunView::adjust(const QString& setting) {
    auto* dialog = new LiveChangeDialog(run_, setting, this);
    connect(dialog, &LiveChangeDialog::changed, this,
            [this](const QString& in_words) { outcome_->say(in_words, Banner::Level::Done); });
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

void RunView::show_diagnosis() {
    const std::optional<Status>& status = run_.status();
    if (!status || !status->diagnosis) return diagnosis_->say({});
    diagnosis_->say(app::in_brief(app::qt(status->diagnosis->text)),
                    status->state == RunState::Failed ? Banner::Level::Error : Banner::Level::Warning);
}

}  // namespace reins::ui
