#include "tests/bench/compare_probe.h"

#include <QComboBox>
#include <algorithm>
#include <vector>

#include "tests/bench/timed_window.h"
#include "ui/compare/compare_panel.h"
#include "ui/compare/group_plot.h"

namespace reins::bench {
namespace {

std::vector<app::RunGroup> in_groups_of(qsizetype size, const QStringList& folders) {
    std::vector<app::RunGroup> groups;
    for (qsizetype i = 0; i < folders.size(); ++i) {
        const QString name = folders[i].section('/', -1);
        if (i % size == 0) groups.push_back({name, {}});
        groups.back().runs.push_back({{}, folders[i], name});
    }
    return groups;
}

class CompareProbe : public TimedWindow<ui::ComparePanel> {
public:
    Json frames(int steps, const QStringList& folders) {
        setGeometry(40, 40, 1280, 360);
        QCursor::setPos(0, 0);
        show();
        stall_timer_.start(2);
        Json results = {{"runs", folders.size()}};
        for (const qsizetype size : {1, 3, 10}) {
            const std::vector<app::RunGroup> groups = in_groups_of(size, folders);
            show_groups(groups);
            for (const QString title : {"Eval reward against KL", "Reward"}) {
                wait_for("the compared runs", [&] { return has_all(plot("left"), groups.size(), steps); });
                auto* picker = findChild<QComboBox*>("compare right metric");
                emit picker->activated(picker->findText(title));
                wait_for("the chosen metric", [&] {
                    return plot("right").plot().choice.title() == title &&
                           has_all(plot("right"), groups.size(), steps);
                });
                idle(0.3);
                for (int x = 40; x < plot("right").width(); x += 12) results["frames_s"].push_back(frame(x));
            }
        }
        return with_totals(results);
    }

private:
    ui::GroupPlot& plot(const QString& side) const {
        return dynamic_cast<ui::GroupPlot&>(*findChild<QWidget*>("compare " + side + " plot"));
    }

    static bool has_all(const ui::GroupPlot& plot, size_t groups, int steps) {
        const std::vector<app::GroupCurve>& curves = plot.plot().curves;
        return curves.size() == groups && std::ranges::all_of(curves, [&](const app::GroupCurve& curve) {
                   return !curve.mean.empty() && curve.mean.back().step == steps;
               });
    }

    double frame(int x) {
        const double began = now();
        const QPointF position(x, 100);
        QMouseEvent move(QEvent::MouseMove, position, position, Qt::NoButton, Qt::NoButton, {});
        QApplication::sendEvent(&plot("right"), &move);
        for (const char* side : {"left", "right"}) plot(side).invalidate();
        wait_for("a frame", [&] { return painted_ > began; });
        return painted_ - began;
    }
};

}  // namespace

Json time_comparison(int steps, const QStringList& folders) {
    return CompareProbe().frames(steps, folders);
}

}  // namespace reins::bench
