// A plot of the shown run, which follows the view's options, range and cursor.
#pragma once

#include <vector>

#include "app/curves/curve_view.h"
#include "ui/curves/themed_plot.h"

namespace reins::ui {

class PlotCanvas : public ThemedPlot {
public:
    // Requests any missing data, as if the plot were visible. Returns true if nothing is missing.
    virtual bool fetch() { return true; }
    // The plotted lines, for a legend.
    virtual std::vector<app::Line> lines() const { return {}; }

protected:
    explicit PlotCanvas(app::CurveView& view);

    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

    app::CurveView& view_;
};

}  // namespace reins::ui
