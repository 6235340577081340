// A sortable table with a row for each plotted line, led by a sample of that line.
#pragma once

#include <QTableView>
#include <functional>
#include <optional>

#include "ui/curves/line_style.h"

namespace reins::ui {

// Row numbers in this interface are those of the unsorted model.
class LegendTable : public QTableView {
    Q_OBJECT

public:
    static constexpr int kSwatchWidth = 32;
    using StyleOfRow = std::function<LineStyle(int row)>;

    // `lines` has each cell's sort key in Qt::UserRole: a double, a string, or nothing.
    LegendTable(const QString& name, QAbstractItemModel* lines, StyleOfRow style_of);

signals:
    void row_selected(std::optional<int> row);

protected:
    void keyPressEvent(QKeyEvent* event) override;
};

}  // namespace reins::ui
