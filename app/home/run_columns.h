// The columns of the runs table: which there are for a set of runs, and their cells.
#pragma once

#include <QMap>
#include <QString>
#include <optional>
#include <vector>

#include "app/window/listed_run.h"

namespace reins::app {

using RunPointers = std::vector<const ListedRun*>;

struct RunColumn {
    enum class Kind {
        Best,
        Name,
        Host,
        Model,
        Setting,
        Eval,
        Reward,
        Loss,
        Kl,
        Step,
        State,
        Started,
        Tags,
        Sweep,
        Notes
    };

    Kind kind = Kind::Name;
    QString key;  // a setting's key, an eval metric, or a fixed name such as "@state"
    QString title;
    bool is_shown = true;

    bool is_metric() const { return kind >= Kind::Eval && kind <= Kind::Kl; }
    bool is_optional() const { return kind != Kind::Best && kind != Kind::Name && kind != Kind::State; }
    bool operator==(const RunColumn&) const = default;
};

struct RunCell {
    QString text;
    std::optional<double> number;  // sorts the cell, if it has one
    QString tip;                   // plain text
};

// Every column that says something about `runs`, in table order. `choices` overrides, by key, which are
// shown.
std::vector<RunColumn> run_columns(const RunPointers& runs, const QMap<QString, bool>& choices);
// The eval metric that ranks the most runs. Empty if none has evaluated.
QString common_eval_metric(const RunPointers& runs);

RunCell run_cell(const RunColumn& column, const ListedRun& run);
// A metric's mean ± sample standard deviation, and otherwise what the runs have in common.
RunCell group_cell(const RunColumn& column, const RunPointers& runs);

}  // namespace reins::app
