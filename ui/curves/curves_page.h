// The Curves tab: the algorithm's headline metrics, the step's best and worst sample, then the other metrics
// by group.
#pragma once

#include <QWidget>
#include <map>
#include <optional>

#include "app/curves/curve_csv.h"

class QAction;
class QGridLayout;
class QHBoxLayout;
class QPushButton;
class QScrollArea;

namespace reins::app {
class AttachedRun;
struct CurveOptions;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class MarkerLegend;
class ExtremesCard;
class MetricCard;
class NoticeStack;
class PlotCard;
class SplitLegend;

class CurvesPage : public QWidget {
    Q_OBJECT

public:
    // `run` and `options` must outlive the page.
    CurvesPage(app::AttachedRun& run, app::CurveOptions& options);

    // Pins the cursor at `step`. Also scrolls to the plot of `metric`, if given.
    void show_step(int step, const QString& metric = {});
    // The shown run's step at the cursor, if the cursor is pinned.
    std::optional<int> pinned_step() const;
    // The pinned step, or else the last. Ignores the hovered step, which the mouse leaves on its way to a
    // button.
    int chosen_step() const;
    // Requests a fork, or a copy if the run has no checkpoint up to `step`.
    void fork_at(int step);

signals:
    void samples_requested(int step);
    void sample_requested(int step, int64_t ordinal);
    // Requests a fork from the last checkpoint before `step`.
    void fork_requested(int step);
    void explain_requested(int step);
    void copy_requested();

private:
    struct Group {
        QWidget* box;
        QGridLayout* grid;
    };

    QLayout* make_tool_row();
    QLayout* make_legend_row();
    void connect_card(PlotCard* card);
    void add_card(const QString& metric);
    void add_missing_cards();
    void add_reward_cards();
    void arrange_cards(const QStringList& metrics);
    void refresh();
    void update_notice();
    void show_cursor();
    // A step's own checkpoint is used only if there is no earlier one, since it includes that step's update.
    std::optional<int> fork_point(int step) const;
    void update_step_actions();
    void ask_to_export(const QList<PlotCard*>& cards, const QString& name, const app::CsvWriter& csv);
    void ask_to_export_all();

    app::AttachedRun& run_;
    app::CurveView* view_;
    QWidget* content_;
    QScrollArea* scroll_area_;
    QHBoxLayout* headline_;
    QHBoxLayout* reward_row_;
    NoticeStack* notice_;
    Banner* exported_;
    MarkerLegend* marker_legend_;
    QPushButton* follow_;
    QPushButton* fork_;
    QAction* fork_action_;  // in every plot's menu, like explain_action_
    QPushButton* explain_;
    QAction* explain_action_;
    QPushButton* export_;
    QWidget* split_box_;
    SplitLegend* legend_;
    ExtremesCard* extremes_;
    PlotCard* distribution_ = nullptr;
    PlotCard* frontier_ = nullptr;
    std::map<QString, Group> groups_;
    std::map<QString, MetricCard*> cards_;
    QStringList arranged_;
};

}  // namespace reins::ui
