#include "ui/compare/compare_panel.h"

#include <QHeaderView>
#include <algorithm>
#include <utility>

#include "app/compare/group_readout.h"
#include "app/widgets/formatting.h"
#include "ui/compare/group_plot.h"
#include "ui/compare/legend_table.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {
namespace {

QString compare_note(const app::GroupsPlotted& plotted) {
    QStringList parts;
    if (plotted.is_loading) parts << "Still reading the runs…";
    if (plotted.omitted_groups > 0) {
        parts << QString("%1 more are not plotted, as the limit is %2 runs. Select or filter the runs.")
                     .arg(plotted.omitted_groups)
                     .arg(app::kMaxComparedRuns);
    }
    if (std::ranges::any_of(plotted.groups, [](const auto& group) { return group.runs > 1; }))
        parts << "Mean ± standard deviation over a group's runs.";
    const auto has_remainders = [](const app::GroupCurve& curve) { return !curve.remainders.empty(); };
    if (std::ranges::any_of(plotted.plots, [&](const auto& plot) {
            return std::ranges::any_of(plot.curves, has_remainders);
        }))
        parts << "A mean ends with its shortest run; longer runs continue dashed.";
    return parts.join(' ');
}

}  // namespace

ComparePanel::ComparePanel(QWidget* parent)
    : QWidget(parent),
      comparison_(new app::GroupComparison(this)),
      readout_(new app::GroupReadout(*comparison_, this)) {
    setObjectName("compare");
    comparison_->set_paused(true);
    auto* content = new QWidget;
    QHBoxLayout* row = make_row(content, {}, kGap);
    row->addWidget(make_plot_card(0), 10);
    row->addWidget(make_plot_card(1), 10);
    row->addWidget(make_legend(), 12);
    make_column(this)->addWidget(notice_ = new NoticeStack(content));
    connect(readout_, &app::GroupReadout::plots_changed, this, &ComparePanel::show_state);
    show_state();
}

void ComparePanel::show_groups(std::vector<app::RunGroup> groups) {
    comparison_->show(std::move(groups));
}

QWidget* ComparePanel::make_plot_card(size_t index) {
    const QString side = index == 0 ? "left" : "right";
    ComboBox* picker = pickers_.at(index) = new ComboBox;
    picker->setObjectName("compare " + side + " metric");
    picker->setAccessibleName("Metric of the " + side + " plot");
    picker->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    picker->setMaxVisibleItems(20);
    connect(picker, &QComboBox::activated, this, [this, index](int item) {
        comparison_->choose(index, choices_.at(item));
        readout_->pin(index, std::nullopt);
    });
    auto* plot = new GroupPlot(*readout_, index);
    plot->setObjectName("compare " + side + " plot");
    plot->setAccessibleName("The " + side + " plot. Left and Right move its cursor.");
    plot->setMinimumHeight(110);
    QFrame* card = make_frame("card");
    card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    QVBoxLayout* column = make_column(card, {8, 8, 8, 4}, 6);
    column->addWidget(picker);
    column->addWidget(plot, 1);
    return card;
}

QWidget* ComparePanel::make_legend() {
    using Readout = app::GroupReadout;
    legend_ = new LegendTable("Compared runs", readout_, [this](int row) {
        return nth_style(readout_->plotted().groups.at(row).style_index);
    });
    legend_->horizontalHeader()->setSectionResizeMode(Readout::Label, QHeaderView::Stretch);
    legend_->horizontalHeader()->setTextElideMode(Qt::ElideRight);
    legend_->setColumnWidth(Readout::Value, 128);
    legend_->setColumnWidth(Readout::Kl, 58);
    legend_->setColumnWidth(Readout::Step, 58);
    connect(legend_, &LegendTable::row_selected, readout_, &Readout::highlight);
    connect(readout_, &Readout::cursor_changed, this,
            [this] { legend_->setColumnHidden(Readout::Kl, !readout_->active_plot().choice.against_kl); });
    note_ = make_paragraph({}, "note");
    note_->setObjectName("compare note");
    auto* box = new QWidget;
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    QVBoxLayout* column = make_column(box, {}, 4);
    column->addWidget(legend_, 1);
    column->addWidget(note_);
    return box;
}

void ComparePanel::show_choices() {
    const app::GroupsPlotted& plotted = readout_->plotted();
    const bool have_changed = std::exchange(choices_, plotted.choices) != plotted.choices;
    for (size_t index = 0; index < pickers_.size(); ++index) {
        ComboBox* picker = pickers_.at(index);
        if (have_changed) {
            picker->clear();
            for (const app::PlotChoice& choice : std::as_const(choices_)) picker->addItem(choice.title());
        }
        const auto item = static_cast<int>(choices_.indexOf(plotted.plots.at(index).choice));
        // Setting it again would move the selection in an open list.
        if (picker->currentIndex() != item) picker->setCurrentIndex(item);
        picker->parentWidget()->setVisible(item >= 0);
    }
}

void ComparePanel::show_state() {
    const app::GroupsPlotted& plotted = readout_->plotted();
    show_choices();
    note_->setText(compare_note(plotted));
    note_->setHidden(note_->text().isEmpty());
    const auto unreadable =
        std::ranges::find_if(plotted.groups, [](const auto& group) { return !group.problems.isEmpty(); });
    if (!plotted.choices.isEmpty()) {
        notice_->show_content();
    } else if (plotted.groups.empty()) {
        notice_->show_notice("No runs to compare", "Select runs in the table to plot their eval metrics.");
    } else if (plotted.is_loading) {
        notice_->show_notice("Reading the runs…", "Their curves appear in a moment.");
    } else if (unreadable != plotted.groups.end()) {
        notice_->show_notice("These runs have nothing to plot",
                             app::abbreviated(unreadable->problems) + "\nSelect other runs.");
    } else {
        notice_->show_notice("These runs have no steps",
                             "Curves appear after a run's first step. You can also select other runs.");
    }
}

void ComparePanel::showEvent(QShowEvent* /*event*/) {
    comparison_->set_paused(false);
}

void ComparePanel::hideEvent(QHideEvent* /*event*/) {
    comparison_->set_paused(true);
}

}  // namespace reins::ui
