// The cursor on the plots of compared groups, and a table of each group's value there.
#pragma once

#include <QAbstractTableModel>
#include <optional>

#include "app/compare/group_comparison.h"

namespace reins::app {

// Shows the values of one plot: the one that the cursor was last on. Qt::UserRole is the value to sort by.
class GroupReadout : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Label, Value, Kl, Step, Columns };

    explicit GroupReadout(const GroupComparison& comparison, QObject* parent = nullptr);

    const GroupsPlotted& plotted() const { return plotted_; }
    const GroupsPlotted::Plot& active_plot() const { return plotted_.plots.at(cursor().plot); }
    // The step under the mouse, else the pinned one. Empty means each group's latest step.
    std::optional<int> step() const { return cursor().step; }
    // The row of the group that the user selected.
    std::optional<int> highlighted() const { return highlighted_; }

    void hover(size_t plot, std::optional<int> step);
    void pin(size_t plot, std::optional<int> step);
    void highlight(std::optional<int> row);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

signals:
    // plotted() has changed. `cursor_changed` follows.
    void plots_changed();
    // Also emitted when the highlight changes.
    void cursor_changed();

private:
    struct Cursor {
        size_t plot = 0;
        std::optional<int> step;

        bool operator==(const Cursor&) const = default;
    };

    const Cursor& cursor() const { return hovered_.step ? hovered_ : pinned_; }
    void set_plotted(const GroupsPlotted& plotted);
    void announce_values();
    QString label_text(size_t row, int role) const;

    GroupsPlotted plotted_;
    Cursor hovered_;
    Cursor pinned_;
    std::optional<int> highlighted_;
};

}  // namespace reins::app
