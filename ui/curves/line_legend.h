// The legend above a plot: each named eval set or each tool, with its value at the cursor.
#pragma once

#include <QWidget>

#include "ui/curves/strokes.h"

namespace reins::app {
class CurveView;
}

namespace reins::ui {

// Hidden while it has no entry.
class LineLegend : public QWidget {
public:
    // Both show the values at the cursor.
    void show_sets(const app::CurveView& view, const QString& metric);
    void show_tools(const app::CurveView& view, const QString& metric);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    struct Entry {
        Marker marker;
        QString name;
        QString value;
    };

    void show_entries();

    QList<Entry> entries_;
    bool in_columns_ = false;  // two to a row, since tools have long names
};

}  // namespace reins::ui
