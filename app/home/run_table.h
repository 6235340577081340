// The content of the runs table: the listed and queued runs, filtered, grouped and sorted.
#pragma once

#include <QSet>
#include <optional>
#include <vector>

#include "app/compare/run_group.h"
#include "app/home/run_columns.h"
#include "app/window/run_queue.h"

namespace reins::app {

struct RunTableQuery {
    QString filter;
    QString sweep;     // if set, only that sweep's runs
    QString tag;       // if set, only the runs with that tag
    QString group_by;  // a column's key, or empty
    QString sort_by = "@started";
    bool descending = true;
    QMap<QString, bool> column_choices;
    QSet<QString> expanded;  // ids of group rows
};

struct RunRow {
    enum class Kind { Run, Group, Unreadable, Queued, QueueGroup };

    Kind kind = Kind::Run;
    QString id;  // stays the same from one table to the next
    std::vector<RunCell> cells;
    QString message;                // replaces the cells between the name and the state
    std::optional<RunState> state;  // for a group, its most urgent
    RunGroup group;                 // the row's readable runs
    RunAddress address;             // of a run, or of an unreadable folder
    std::vector<QueuedRun> queued;
    bool is_member = false;  // of the group above
    bool is_expanded = false;

    bool is_expandable() const { return kind == Kind::Group || kind == Kind::QueueGroup; }
};

struct RunTable {
    std::vector<RunColumn> all_columns;
    std::vector<RunColumn> columns;  // the shown ones, which each row has a cell for
    std::vector<RunRow> rows;
    QStringList sweeps;  // of all runs, newest first
    QStringList tags;
    int matching = 0;  // runs that pass the filter
    int total = 0;
};

// Takes time in proportion to the runs, so call it off the UI thread.
RunTable build_run_table(std::vector<ListedRun> runs, const std::vector<QueuedRun>& queue,
                         const RunTableQuery& query);

}  // namespace reins::app
