#include "ui/curves/curves_page.h"

#include <QAction>
#include <QCoreApplication>
#include <QFileDialog>
#include <QGridLayout>
#include <QRegularExpression>
#include <QScrollArea>
#include <algorithm>
#include <array>

#include "app/curves/curve_view.h"
#include "app/run/attached_run.h"
#include "schema/records/metrics.h"
#include "ui/compare/runs_legend.h"
#include "ui/curves/curve_tool_bar.h"
#include "ui/curves/distribution_card.h"
#include "ui/curves/extremes_card.h"
#include "ui/curves/frontier_card.h"
#include "ui/curves/metric_card.h"
#include "ui/curves/plot_export.h"
#include "ui/curves/split_legend.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice_stack.h"
#include "ui/widgets/save_dialog.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {
namespace {

constexpr int kPlotColumns = 3;
constexpr int kCardsPerBatch = 6;  // keeps the window responsive while a run opens

constexpr std::array kGroupTitles = {"Preferences",           "Rewards", "Reward fields",
                                     "Episodes and tools",    "Policy",  "Optimization",
                                     "Prompts and responses", "Speed",   "Other"};

QString group_title(const QString& metric) {
    static const std::map<QString, QString> titles = {{"reward", "Rewards"},
                                                      {"group", "Rewards"},
                                                      {"spread", "Rewards"},
                                                      {"preference", "Preferences"},
                                                      {"data", "Optimization"},
                                                      {"kl", "Policy"},
                                                      {"policy", "Policy"},
                                                      {"loss", "Optimization"},
                                                      {"grad", "Optimization"},
                                                      {"optimizer", "Optimization"},
                                                      {"prompt", "Prompts and responses"},
                                                      {"response", "Prompts and responses"},
                                                      {"episode", "Episodes and tools"},
                                                      {"tools", "Episodes and tools"},
                                                      {"time", "Speed"}};
    if (is_reward_field(metric)) return "Reward fields";
    if (metric.toStdString().starts_with(kPassPrefix)) return "Rewards";
    const auto found = titles.find(metric.section('/', 0, 0));
    return found != titles.end() ? found->second : "Other";
}

// Sorts pass@k first (by k), then the named rewards, then the rest in the order of the metrics table.
std::pair<ptrdiff_t, int> table_order(const QString& metric) {
    const std::string name = metric.toStdString();
    if (name.starts_with(kPassPrefix)) return {-2, metric.mid(kPassPrefix.size()).toInt()};
    // The plots by tool come first, and fill one row.
    for (int place = 0; const char* kind : {"calls", "failures", "seconds"}) {
        ++place;
        if (metric.startsWith("tools/") && metric.section('/', 1, 1) == kind) return {-3, place};
    }
    const auto found = std::ranges::find(metrics(), name, &Metric::name);
    return {found != metrics().end() ? found - metrics().begin() : -1, 0};
}

}  // namespace

CurvesPage::CurvesPage(app::AttachedRun& run, app::CurveOptions& options)
    : run_(run),
      view_(new app::CurveView(run, options, this)),
      content_(new QWidget),
      headline_(make_row(nullptr, {}, kGap)),
      reward_row_(make_row(nullptr, {}, kGap)),
      exported_(Banner::dismissable()),
      marker_legend_(new MarkerLegend(*view_)),
      follow_(make_button("Back to the latest", "quiet")),
      fork_(make_button("Fork from here", "quiet")),
      fork_action_(new QAction(this)),
      explain_(make_button({}, "quiet")),
      explain_action_(new QAction("Explain this step…", this)),
      export_(make_button("Export plots…", "quiet")),
      split_box_(new QWidget),
      legend_(new SplitLegend(run.splits())),
      extremes_(new ExtremesCard(run.sample_service())) {
    make_column(split_box_)->addWidget(legend_);
    QVBoxLayout* column = make_column(content_, {kPageMargin, 0, kPageMargin - 12, kPageMargin});
    column->addLayout(headline_);
    column->addWidget(new RunsLegend(*view_));
    column->addWidget(extremes_);
    column->addLayout(reward_row_);
    for (const char* title : kGroupTitles) {
        const Group group{new QWidget, new QGridLayout};
        QVBoxLayout* box = make_column(group.box, {0, 8, 0, 0}, 8);
        box->addWidget(make_label(title, "heading"));
        box->addLayout(group.grid);
        group.grid->setSpacing(kGap);
        for (int i = 0; i < kPlotColumns; ++i) group.grid->setColumnStretch(i, 1);
        column->addWidget(group.box);
        group.box->hide();
        groups_[title] = group;
    }
    column->addStretch();
    scroll_area_ = make_scroll_area(content_);
    scroll_area_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    scroll_area_->setFocusPolicy(Qt::NoFocus);
    auto* body = new QWidget;
    QVBoxLayout* fixed = make_column(nullptr, {kPageMargin, 8, kPageMargin, 4}, 4);
    fixed->addLayout(make_tool_row());
    fixed->addLayout(make_legend_row());
    fixed->addWidget(split_box_);
    fixed->addWidget(exported_);
    QVBoxLayout* page = make_column(body, {}, 0);
    page->addLayout(fixed);
    page->addWidget(scroll_area_, 1);
    make_column(this)->addWidget(notice_ = new NoticeStack(body));

    connect(view_, &app::CurveView::changed, this, &CurvesPage::refresh);
    connect(&run, &app::AttachedRun::status_changed, this, &CurvesPage::update_notice);
    connect(&run, &app::AttachedRun::status_changed, this, &CurvesPage::update_step_actions);
    connect(&view_->axis(), &app::StepAxis::cursor_changed, this, &CurvesPage::show_cursor);
    connect(&view_->axis(), &app::StepAxis::range_changed, this,
            [this] { follow_->setVisible(!view_->axis().follows_run()); });
    connect(extremes_, &ExtremesCard::sample_requested, this, &CurvesPage::sample_requested);
    connect(extremes_, &ExtremesCard::samples_requested, this,
            [this] { emit samples_requested(view_->clamped_cursor()); });
    view_->refresh();
}

QLayout* CurvesPage::make_tool_row() {
    fork_->setObjectName("fork from here");
    fork_action_->setShortcut(QKeySequence("F"));
    explain_->setObjectName("explain step");
    explain_->setToolTip("Find the samples that caused this step's update (Ctrl+D, or X on a plot)");
    explain_action_->setShortcut(QKeySequence("X"));
    for (QAction* action : {fork_action_, explain_action_}) {
        action->setShortcutContext(Qt::WidgetShortcut);
        action->setShortcutVisibleInContextMenu(true);
    }
    connect(explain_action_, &QAction::triggered, this,
            [this] { emit explain_requested(view_->clamped_cursor()); });
    connect(explain_, &QPushButton::clicked, this, [this] { emit explain_requested(chosen_step()); });
    connect(fork_action_, &QAction::triggered, this, [this] { fork_at(view_->clamped_cursor()); });
    connect(fork_, &QPushButton::clicked, this, [this] { fork_at(chosen_step()); });
    QHBoxLayout* row = make_row(nullptr, {}, 4);
    row->addWidget(new CurveToolBar(*view_));
    row->addStretch();
    row->addWidget(explain_);
    row->addWidget(fork_);
    return row;
}

QLayout* CurvesPage::make_legend_row() {
    follow_->setObjectName("follow the run");
    connect(follow_, &QPushButton::clicked, &view_->axis(), &app::StepAxis::follow_run);
    QSizePolicy policy = follow_->sizePolicy();
    policy.setRetainSizeWhenHidden(true);
    follow_->setSizePolicy(policy);
    export_->setObjectName("export curves");
    export_->setShortcut(QKeySequence("Ctrl+Shift+E"));
    export_->setToolTip("All plots as PNG or PDF, or all metrics as CSV (Ctrl+Shift+E)");
    exported_->setObjectName("exported");
    connect(export_, &QPushButton::clicked, this, &CurvesPage::ask_to_export_all);
    QHBoxLayout* row = make_row();
    row->addWidget(marker_legend_, 1);
    row->addWidget(follow_);
    row->addWidget(export_);
    return row;
}

void CurvesPage::show_step(int step, const QString& metric) {
    const QString base_metric = QString::fromStdString(parse_metric_name(metric.toStdString()).measure);
    if (view_->metrics().contains(base_metric) && !cards_.contains(base_metric)) add_card(base_metric);
    view_->refresh();
    view_->axis().pin(step);
    if (!arranged_.contains(base_metric)) return;
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    cards_.at(base_metric)->setFocus(Qt::OtherFocusReason);
    scroll_area_->ensureWidgetVisible(cards_.at(base_metric), 0, 40);
}

std::optional<int> CurvesPage::pinned_step() const {
    const std::optional<int> pinned = view_->axis().pinned();
    return pinned ? std::optional(std::min(*pinned, run_.history().last_step().value_or(0))) : std::nullopt;
}

int CurvesPage::chosen_step() const {
    return pinned_step().value_or(run_.history().last_step().value_or(0));
}

void CurvesPage::connect_card(PlotCard* card) {
    connect(card, &PlotCard::samples_requested, this,
            [this] { emit samples_requested(view_->clamped_cursor()); });
    card->add_step_action(fork_action_);
    card->add_step_action(explain_action_);
    connect(card, &PlotCard::export_requested, this,
            [this, card] { ask_to_export({card}, card->objectName(), card->csv()); });
}

void CurvesPage::add_card(const QString& metric) {
    const bool is_headline = app::headline_metrics(run_.algorithm()).contains(metric);
    cards_[metric] =
        new MetricCard(metric, is_headline ? MetricCard::Size::Large : MetricCard::Size::Small, *view_);
    cards_[metric]->setParent(content_);
    connect_card(cards_[metric]);
}

void CurvesPage::add_missing_cards() {
    if (!run_.history().last_step()) return;
    add_reward_cards();
    const QStringList headline = app::headline_metrics(run_.algorithm());
    QStringList metrics = view_->metrics();
    const auto has_no_card = [this](const QString& metric) { return !cards_.contains(metric); };
    if (metrics.size() == arranged_.size() &&
        std::ranges::all_of(metrics, [this](const QString& metric) { return arranged_.contains(metric); }))
        return;

    metrics.sort();
    std::ranges::stable_sort(metrics, {}, [&](const QString& metric) {
        return std::pair(headline.contains(metric) ? headline.indexOf(metric) : headline.size(),
                         table_order(metric));
    });
    int added = 0;
    for (const QString& metric : std::as_const(metrics)) {
        if (has_no_card(metric) && added++ < kCardsPerBatch) add_card(metric);
    }
    if (metrics.removeIf(has_no_card) > 0) view_->schedule_refresh();
    arrange_cards(metrics);
}

void CurvesPage::add_reward_cards() {
    const bool has_frontier = FrontierCard::applies_to(*view_);
    const auto add = [this](PlotCard* card) {
        reward_row_->addWidget(card, 1);
        connect_card(card);
        chain_tab_order(content_->layout(), export_);
        return card;
    };
    if (distribution_ == nullptr) distribution_ = add(new DistributionCard(*view_));
    if (frontier_ == nullptr && has_frontier) frontier_ = add(new FrontierCard(*view_));
    if (frontier_ != nullptr) frontier_->setVisible(has_frontier);
}

// Also hides the plot of a metric that only a removed overlay had.
void CurvesPage::arrange_cards(const QStringList& metrics) {
    const QStringList headline = app::headline_metrics(run_.algorithm());
    for (const QString& metric : std::exchange(arranged_, metrics)) {
        headline_->removeWidget(cards_.at(metric));
        groups_.at(group_title(metric)).grid->removeWidget(cards_.at(metric));
        if (!metrics.contains(metric)) cards_.at(metric)->hide();
    }
    for (const QString& metric : metrics) {
        QGridLayout* grid = groups_.at(group_title(metric)).grid;
        if (headline.contains(metric)) {
            headline_->addWidget(cards_.at(metric), 1);
        } else {
            grid->addWidget(cards_.at(metric), grid->count() / kPlotColumns, grid->count() % kPlotColumns);
        }
        cards_.at(metric)->show();
    }
    for (const auto& [title, group] : groups_) group.box->setVisible(group.grid->count() > 0);
    setFocusProxy(metrics.isEmpty() ? nullptr : cards_.at(metrics.front()));
    chain_tab_order(content_->layout(), export_);
}

void CurvesPage::refresh() {
    add_missing_cards();
    split_box_->setVisible(view_->is_split());
    show_cursor();
    update_notice();
}

void CurvesPage::update_notice() {
    if (run_.history().last_step()) {
        notice_->show_content();
    } else if (run_.is_loading()) {
        notice_->show_notice("Reading the run…", "Its curves appear in a moment.");
    } else if (run_.is_live()) {
        notice_->show_notice("Waiting for the first step",
                             "Curves appear as soon as the models are loaded and a batch is scored. "
                             "The Ranks tab shows what each rank is doing.");
    } else {
        notice_->show_notice("This run ended before its first step", "The Log tab says why.");
    }
}

void CurvesPage::show_cursor() {
    const int step = view_->clamped_cursor();
    extremes_->show_step(step);
    // A preference pair's record has no loss, so the legend shows the accuracy instead.
    const bool pairs = run_.samples().measure() == app::SampleTable::Margin;
    legend_->show_step(step, pairs ? "preference/accuracy" : app::headline_metrics(run_.algorithm()).front());
    follow_->setVisible(!view_->axis().follows_run());
    update_step_actions();
}

std::optional<int> CurvesPage::fork_point(int step) const {
    const std::optional<int> earlier = run_.fork_point(step);
    return earlier ? earlier : run_.fork_point(step + 1);
}

void CurvesPage::update_step_actions() {
    const int step = chosen_step();
    const std::optional<int> point = fork_point(step);
    fork_->setText(point ? "Fork from here" : "New run from this");
    fork_->setToolTip(
        point ? QString("A new run from the checkpoint of step %1 (F on a plot)").arg(*point)
              : QString(
                    "The run has no checkpoint up to step %1, so start again with its settings (F on a plot)")
                    .arg(step));
    fork_->setVisible(run_.is_own());
    fork_action_->setText(fork_->text());
    fork_action_->setVisible(run_.is_own());
    explain_->setText(QString("Explain step %1").arg(std::max(step, 1)));
    explain_->setVisible(run_.has_own_steps());
    explain_action_->setVisible(run_.has_own_steps());
}

void CurvesPage::fork_at(int step) {
    const std::optional<int> point = fork_point(step);
    if (!point) return emit copy_requested();
    emit fork_requested(std::max(step, *point + 1));
}

void CurvesPage::ask_to_export_all() {
    QList<PlotCard*> cards;
    for (const QString& metric : std::as_const(arranged_)) cards << cards_.at(metric);
    for (PlotCard* card : {frontier_, distribution_}) {
        if (card != nullptr && !card->isHidden()) cards.insert(headline_->count(), card);
    }
    ask_to_export(cards, "curves", app::metrics_as_csv(*view_, arranged_));
}

void CurvesPage::ask_to_export(const QList<PlotCard*>& cards, const QString& name,
                               const app::CsvWriter& csv) {
    static const QRegularExpression separators("[ /.]");
    QFileDialog* dialog = make_save_dialog(this, cards.size() == 1 ? "Export this plot" : "Export the plots",
                                           QString(run_.name() + '-' + name).replace(separators, "-"),
                                           "Image (*.png);;Document (*.pdf);;Data (*.csv)");
    connect(dialog, &QFileDialog::fileSelected, this, [this, cards, csv](const QString& file) {
        const auto* job = new PlotExport(*view_, cards, marker_legend_->markers(), csv, file, this);
        connect(job, &PlotExport::finished, exported_, &Banner::show_message);
    });
    dialog->open();
}

}  // namespace reins::ui
