// The legend of a split: each value's line and marker, and its headline metric at the cursor.
#pragma once

#include <QFrame>

class QGridLayout;
class QLabel;

namespace reins::app {
class SampleSplits;
}

namespace reins::ui {

class ElidedLabel;

// Hidden while the curves are not split.
class SplitLegend : public QFrame {
    Q_OBJECT

public:
    explicit SplitLegend(const app::SampleSplits& splits);

    void show_step(int step, const QString& metric);

private:
    void list_values();

    const app::SampleSplits& splits_;
    ElidedLabel* title_;
    QGridLayout* grid_;
    QList<QLabel*> values_;
    int step_ = 0;
    QString metric_ = "reward/mean";
};

// Formats the metric for one value of the split at a step: "0.52 · eval 0.48".
QString format_split_metric(const app::SampleSplits& splits, const QString& value, const QString& metric,
                            int step);

}  // namespace reins::ui
