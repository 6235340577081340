// The legend above a plot: each named eval set, with its value at the cursor.
#pragma once

#include <QWidget>

namespace reins::app {
class MetricHistory;
}

namespace reins::ui {

// Hidden while no set has the metric.
class EvalSetLegend : public QWidget {
public:
    void show_step(const app::MetricHistory& history, const QString& metric, int step, bool grey);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    struct Entry {
        qsizetype index;
        QString name;
        QString value;
    };

    QList<Entry> entries_;
    bool grey_ = false;
};

}  // namespace reins::ui
