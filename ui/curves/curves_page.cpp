#include "ui/curves/curves_page.h"

#include <QGridLayout>
#include <QScrollArea>
#include <QSlider>
#include <algorithm>
#include <array>
#include <cmath>

#include "app/attached_run.h"
#include "app/step_axis.h"
#include "contract/metrics.h"
#include "ui/curves/extremes_card.h"
#include "ui/curves/metric_card.h"
#include "ui/curves/split_choice.h"
#include "ui/curves/split_legend.h"
#include "ui/parts/basics.h"
#include "ui/parts/mark.h"
#include "ui/parts/notice.h"
#include "ui/parts/tab_order.h"

namespace reins::ui {
namespace {

constexpr int kPlotColumns = 3;

constexpr std::array kGroupTitles = {"Preferences", "Rewards",      "Reward fields",
                                     "Policy",      "Optimization", "Prompts and responses",
                                     "Speed",       "Other"};

QString group_title(const QString& metric) {
    static const std::map<QString, QString> titles = {{"reward", "Rewards"},
                                                      {"group", "Rewards"},
                                                      {"preference", "Preferences"},
                                                      {"data", "Optimization"},
                                                      {"kl", "Policy"},
                                                      {"policy", "Policy"},
                                                      {"loss", "Optimization"},
                                                      {"grad", "Optimization"},
                                                      {"optimizer", "Optimization"},
                                                      {"prompt", "Prompts and responses"},
                                                      {"response", "Prompts and responses"},
                                                      {"time", "Speed"}};
    if (is_reward_field(metric)) return "Reward fields";
    if (metric.toStdString().starts_with(kPassPrefix)) return "Rewards";
    const auto found = titles.find(metric.section('/', 0, 0));
    return found != titles.end() ? found->second : "Other";
}

// The metrics table's order, after those that are not in it: pass@k by k, then the named rewards.
std::pair<ptrdiff_t, int> table_place(const QString& metric) {
    const std::string name = metric.toStdString();
    if (name.starts_with(kPassPrefix)) return {-2, metric.mid(kPassPrefix.size()).toInt()};
    const auto found = std::ranges::find(metrics(), name, &Metric::name);
    return {found != metrics().end() ? found - metrics().begin() : -1, 0};
}

}  // namespace

CurvesPage::CurvesPage(app::AttachedRun& run)
    : run_(run),
      axis_(new app::StepAxis(this)),
      content_(new QWidget),
      headline_(make_row(nullptr, {}, kGap)),
      smoothing_(new QSlider(Qt::Horizontal)),
      follow_(make_button("Back to the latest", "quiet")),
      legend_(new SplitLegend(run.splits())),
      extremes_(new ExtremesCard(run.sample_service())) {
    QVBoxLayout* column = make_column(content_, {kPageMargin, 8, kPageMargin - 12, kPageMargin});
    column->addLayout(make_tool_row());
    column->addWidget(legend_);
    column->addLayout(headline_);
    column->addWidget(extremes_);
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
    QScrollArea* scroller = make_scroller(content_);
    scroller->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    scroller->setFocusPolicy(Qt::NoFocus);
    make_column(this)->addWidget(notice_ = new NoticeOr(scroller));

    repaint_.setSingleShot(true);
    repaint_.setInterval(40);
    connect(&repaint_, &QTimer::timeout, this, &CurvesPage::refresh);
    connect(&run, &app::AttachedRun::records_added, this, [this] {
        if (!repaint_.isActive()) repaint_.start();
    });
    connect(&run, &app::AttachedRun::rewound, this, [this] {
        apply_smoothing();
        refresh();
    });
    connect(&run.splits(), &app::SampleSplits::changed, &repaint_, qOverload<>(&QTimer::start));
    connect(&run, &app::AttachedRun::status_changed, this, &CurvesPage::show_emptiness);
    connect(axis_, &app::StepAxis::cursor_changed, this, &CurvesPage::show_cursor);
    connect(axis_, &app::StepAxis::range_changed, this, &CurvesPage::show_cursor);
    connect(extremes_, &ExtremesCard::sample_wanted, this, &CurvesPage::sample_wanted);
    connect(extremes_, &ExtremesCard::samples_wanted, this, [this] { emit samples_wanted(axis_->cursor()); });
    apply_smoothing();
    refresh();
}

void CurvesPage::show_step(int step, const QString& /*metric*/) {
    refresh();
    axis_->pin(step);
}

std::optional<int> CurvesPage::pinned_step() const {
    return axis_->pinned();
}

QLayout* CurvesPage::make_tool_row() {
    smoothing_->setRange(0, 30);
    smoothing_->setValue(4);
    smoothing_->setFixedWidth(110);
    smoothing_->setAccessibleName("Smoothing");
    connect(smoothing_, &QSlider::valueChanged, this, &CurvesPage::apply_smoothing);
    connect(follow_, &QPushButton::clicked, axis_, &app::StepAxis::follow_run);
    QSizePolicy policy = follow_->sizePolicy();
    policy.setRetainSizeWhenHidden(true);
    follow_->setSizePolicy(policy);

    QHBoxLayout* row = make_row(nullptr, {2, 0, 2, 0}, 14);
    const auto add_key = [row](const Mark& mark) {
        auto* key = new MarkLabel(mark);
        key->setFont(scaled_font(0.92));
        row->addWidget(key);
        return key;
    };
    MarkLabel* training = add_key({});
    MarkLabel* held_out = add_key({});
    add_key({Glyph::Flag, Tone::Muted, "checkpoint"});
    add_key({Glyph::Cross, Tone::Danger, "not finite"});
    const auto show_keys = [this, training, held_out] {
        const bool split = !run_.splits().column().isEmpty();
        training->set_mark({Glyph::Curve, split ? Tone::Muted : Tone::Accent, "training, by step"});
        held_out->set_mark(split ? Mark{Glyph::Hollow, Tone::Muted, "held out"}
                                 : Mark{Glyph::Diamond, Tone::HeldOut, "held out"});
    };
    connect(&run_.splits(), &app::SampleSplits::changed, this, show_keys);
    show_keys();
    row->addStretch();
    row->addWidget(follow_);
    row->addWidget(make_label("Split by", "note"));
    row->addWidget(new SplitChoice(run_.splits()));
    row->addWidget(make_label("Smoothing", "note"));
    row->addWidget(smoothing_);
    return row;
}

// From no smoothing to an average over about a thousand steps.
double CurvesPage::smoothing() const {
    return 1 - std::pow(10, -smoothing_->value() / 10.0);
}

void CurvesPage::apply_smoothing() {
    for (const auto& [metric, card] : cards_) card->set_smoothing(smoothing());
}

void CurvesPage::add_missing_cards() {
    const size_t before = cards_.size();
    const QStringList leading = app::headline_metrics(run_.algorithm());
    for (const QString& metric : run_.history().names()) {
        if (cards_.contains(metric)) continue;
        cards_[metric] = new MetricCard(
            metric, leading.contains(metric) ? MetricCard::Size::Large : MetricCard::Size::Small, run_,
            *axis_);
        cards_[metric]->set_smoothing(smoothing());
    }
    if (cards_.size() == before) return;

    int shown = 0;
    for (const QString& metric : leading) {
        if (!cards_.contains(metric)) continue;
        MetricCard* card = cards_.at(metric);
        if (headline_->indexOf(card) < 0) headline_->insertWidget(shown, card, 1);
        if (shown++ == 0) setFocusProxy(card);
    }
    QStringList order;
    for (const auto& [metric, card] : cards_) {
        if (!leading.contains(metric)) order << metric;
    }
    std::ranges::stable_sort(order, {}, table_place);
    for (const QString& metric : order) groups_.at(group_title(metric)).grid->removeWidget(cards_.at(metric));
    for (const QString& metric : order) {
        const Group& group = groups_.at(group_title(metric));
        const int place = group.grid->count();
        group.grid->addWidget(cards_.at(metric), place / kPlotColumns, place % kPlotColumns);
        group.box->show();
    }
    chain_tab_order(content_->layout(), follow_);
}

void CurvesPage::refresh() {
    add_missing_cards();
    axis_->set_last_step(run_.history().last_step().value_or(0));
    for (const auto& [metric, card] : cards_) card->refresh();
    show_cursor();
    show_emptiness();
}

void CurvesPage::show_emptiness() {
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
    extremes_->show_step(axis_->cursor());
    // A pair's record has no loss, so there the legend tells the next metric.
    const bool pairs = run_.samples().measure() == app::SampleTable::Margin;
    legend_->show_step(axis_->cursor(),
                       pairs ? "preference/accuracy" : app::headline_metrics(run_.algorithm()).front());
    follow_->setVisible(!axis_->follows_run());
}

}  // namespace reins::ui
