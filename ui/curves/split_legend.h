// The key to a split: each value's line and shape, and its leading metric at the cursor.
#pragma once

#include <QFrame>

class QGridLayout;
class QLabel;

namespace reins::app {
class SampleSplits;
}

namespace reins::ui {

class TextLine;

// Hidden while the curves are not split.
class SplitLegend : public QFrame {
    Q_OBJECT

public:
    explicit SplitLegend(const app::SampleSplits& splits);

    void show_step(int step, const QString& metric);

private:
    void list_values();

    const app::SampleSplits& splits_;
    TextLine* title_;
    QGridLayout* grid_;
    QList<QLabel*> figures_;
    int step_ = 0;
    QString metric_ = "reward/mean";
};

// "0.52 · held out 0.48", for one value of the split at a step.
QString value_figures(const app::SampleSplits& splits, const QString& value, const QString& metric, int step);

}  // namespace reins::ui
