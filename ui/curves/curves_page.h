// The Curves tab: the algorithm's leading metrics, the step's best and worst sample, then every other metric
// by group.
#pragma once

#include <QTimer>
#include <QWidget>
#include <map>
#include <optional>

class QGridLayout;
class QHBoxLayout;
class QPushButton;
class QSlider;
class QVBoxLayout;

namespace reins::app {
class AttachedRun;
class StepAxis;
}  // namespace reins::app

namespace reins::ui {

class ExtremesCard;
class MetricCard;
class NoticeOr;
class SplitLegend;

class CurvesPage : public QWidget {
    Q_OBJECT

public:
    explicit CurvesPage(app::AttachedRun& run);

    // Pins the cursor there. With a metric, also goes to its plot.
    void show_step(int step, const QString& metric = {});
    // The shown run's step at the cursor, if the cursor is pinned.
    std::optional<int> pinned_step() const;

signals:
    void samples_wanted(int step);
    void sample_wanted(int step, int64_t place);

private:
    struct Group {
        QWidget* box;
        QGridLayout* grid;
    };

    QLayout* make_tool_row();
    void add_missing_cards();
    void refresh();
    void show_emptiness();
    void show_cursor();
    void apply_smoothing();
    double smoothing() const;

    app::AttachedRun& run_;
    app::StepAxis* axis_;
    QWidget* content_;
    QHBoxLayout* headline_;
    NoticeOr* notice_;
    QSlider* smoothing_;
    QPushButton* follow_;
    SplitLegend* legend_;
    ExtremesCard* extremes_;
    std::map<QString, Group> groups_;
    std::map<QString, MetricCard*> cards_;
    QTimer repaint_;
};

}  // namespace reins::ui
