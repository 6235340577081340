// The toolbar above the plots, and the legend of their markers.
#pragma once

#include <QWidget>

#include "ui/widgets/state_badge.h"

class QCheckBox;
class QHBoxLayout;
class QSlider;

namespace reins::app {
class CurveView;
}

namespace reins::ui {

class ComboBox;

class CurveToolBar : public QWidget {
public:
    explicit CurveToolBar(app::CurveView& view);

private:
    void update_controls();

    app::CurveView& view_;
    ComboBox* unit_;
    QWidget* split_;
    QSlider* smoothing_;
    QCheckBox* show_std_;
};

// Lists only the markers that occur.
class MarkerLegend : public QWidget {
public:
    explicit MarkerLegend(const app::CurveView& view);

    const QList<Badge>& markers() const { return markers_; }

private:
    void list_markers();

    const app::CurveView& view_;
    QHBoxLayout* row_;
    QList<Badge> markers_;
};

}  // namespace reins::ui
