// Compares runs or groups of runs: a metric's mean and band over seeds, and eval reward against KL.
#pragma once

#include <QList>
#include <QWidget>
#include <array>
#include <vector>

#include "app/compare/group_comparison.h"
#include "app/compare/run_group.h"

class QLabel;

namespace reins::app {
class GroupReadout;
}

namespace reins::ui {

class ComboBox;
class LegendTable;
class NoticeStack;

class ComparePanel : public QWidget {
    Q_OBJECT

public:
    explicit ComparePanel(QWidget* parent = nullptr);

    // Runs that are already shown are not read again, so call this whenever the selection may have changed.
    // With no groups, the panel follows no run and says how to choose some.
    void show_groups(std::vector<app::RunGroup> groups);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QWidget* make_plot_card(size_t index);
    QWidget* make_legend();
    void show_choices();
    void show_state();

    app::GroupComparison* comparison_;
    app::GroupReadout* readout_;
    std::array<ComboBox*, 2> pickers_{};
    QList<app::PlotChoice> choices_;  // as the pickers list them
    LegendTable* legend_ = nullptr;
    QLabel* note_ = nullptr;
    NoticeStack* notice_ = nullptr;
};

}  // namespace reins::ui
