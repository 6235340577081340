// Follows groups of runs, and computes two plots of them in the background.
#pragma once

#include <QList>
#include <QObject>
#include <QTimer>
#include <array>
#include <vector>

#include "app/compare/group_curve.h"
#include "app/compare/run_group.h"

namespace reins::app {

// Each compared run's metrics are held in memory.
inline constexpr size_t kMaxComparedRuns = 100;

struct PlotChoice {
    QString metric;  // a full name; empty while the runs have no metric to offer
    bool against_kl = false;

    QString title() const;
    bool operator==(const PlotChoice&) const = default;
};

struct GroupsPlotted {
    struct Group {
        QString label;
        int style_index = 0;  // stable as other groups are added and removed
        int runs = 0;
        QString problems;  // a line for each run that cannot be read
    };
    struct Plot {
        PlotChoice choice;
        int steps_per_point = 1;
        std::vector<GroupCurve> curves;  // one for each group
    };

    std::vector<Group> groups;
    std::array<Plot, 2> plots;
    QList<PlotChoice> choices;
    bool is_loading = false;
    size_t omitted_groups = 0;  // beyond kMaxComparedRuns
};

class GroupComparison : public QObject {
    Q_OBJECT

public:
    explicit GroupComparison(QObject* parent = nullptr);

    void show(std::vector<RunGroup> groups);
    // Applies whenever the runs have that metric.
    void choose(size_t plot, const PlotChoice& choice);
    // While paused, the runs are still followed, but nothing is computed.
    void set_paused(bool paused);
    const GroupsPlotted& plotted() const { return plotted_; }

signals:
    void changed();

private:
    void schedule(int delay_ms);
    void compute();
    const OverlaidRun& followed(const RunToOverlay& source) const;
    QList<PlotChoice> list_choices() const;
    PlotChoice choice_of(size_t plot, const QList<PlotChoice>& choices) const;

    OverlaidRuns runs_;
    std::vector<RunGroup> groups_;
    std::vector<int> style_indices_;
    size_t omitted_groups_ = 0;
    std::array<PlotChoice, 2> chosen_;
    GroupsPlotted plotted_;
    QTimer timer_;
    bool is_stale_ = false;
    bool is_computing_ = false;
    bool is_paused_ = false;
};

}  // namespace reins::app
