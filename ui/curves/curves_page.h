// The Curves tab: the algorithm's leading metrics, the step's best and worst sample, then every other metric
// by group.
#pragma once

#include <QWidget>
#include <map>
#include <optional>

#include "app/curves/curve_csv.h"

class QGridLayout;
class QHBoxLayout;
class QPushButton;
class QScrollArea;

namespace reins::app {
class AttachedRun;
struct CurveChoices;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class CurveKeys;
class ExtremesCard;
class MetricCard;
class NoticeOr;
class PlotCard;
class SplitLegend;

class CurvesPage : public QWidget {
    Q_OBJECT

public:
    // Both must outlive the page.
    CurvesPage(app::AttachedRun& run, app::CurveChoices& choices);

    // Pins the cursor there. With a metric, also goes to its plot.
    void show_step(int step, const QString& metric = {});
    // The shown run's step at the cursor, if the cursor is pinned.
    std::optional<int> pinned_step() const;

signals:
    void samples_wanted(int step);
    void sample_wanted(int step, int64_t place);
    void fork_wanted(int step);

private:
    struct Group {
        QWidget* box;
        QGridLayout* grid;
    };

    QLayout* make_tool_row();
    QLayout* make_key_row();
    void take_commands_of(PlotCard* card);
    void add_card(const QString& metric);
    void add_missing_cards();
    void add_reward_cards();
    void arrange_cards(const QStringList& metrics);
    void refresh();
    void show_emptiness();
    void show_cursor();
    void ask_to_export(const QList<PlotCard*>& cards, const QString& name, const app::CsvWriter& csv);
    void ask_to_export_all();

    app::AttachedRun& run_;
    app::CurveView* view_;
    QWidget* content_;
    QScrollArea* scroller_;
    QHBoxLayout* headline_;
    QHBoxLayout* reward_row_;
    NoticeOr* notice_;
    Banner* exported_;
    CurveKeys* keys_;
    QPushButton* follow_;
    QPushButton* fork_;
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
