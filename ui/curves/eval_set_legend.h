// Over a plot: the key to each named held-out set on it, with its figure at the cursor.
#pragma once

#include <QWidget>

namespace reins::app {
class MetricHistory;
}

namespace reins::ui {

// Hidden while no set has the metric.
class SetFigures : public QWidget {
public:
    void show_step(const app::MetricHistory& history, const QString& metric, int step, bool in_split);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    struct Entry {
        qsizetype place;
        QString name;
        QString figure;
    };

    QList<Entry> entries_;
    bool in_split_ = false;
};

}  // namespace reins::ui
