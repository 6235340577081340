// A fork in the form: the checkpoint that it starts from, and the command that its changes come to.
#pragma once

#include <QStringList>
#include <functional>
#include <optional>

#include "app/window/run_list.h"
#include "base/problem.h"

namespace reins::app {

struct ForkPlan {
    RunAddress parent;
    QString parent_name;
    int step = 0;
    std::vector<int> checkpoints;  // all of the parent's, in rising order
    Json config;                   // as `reins fork` would take it with no change

    // `resolved` is the form's document with its defaults filled in.
    QStringList command(const Json& resolved) const;
    // For each setting in `resolved` that a fork cannot change, and that has changed.
    std::vector<Problem> problems(const Json& resolved) const;
    // The keys of those that apply, separated by commas.
    QString fixed_settings() const;
};

// From the last checkpoint before that step, or with none the last of all.
void ask_for_fork_plan(QObject* context, const RunAddress& parent, const QString& parent_name,
                       std::optional<int> before, const std::function<void(const ForkPlan&)>& done,
                       const std::function<void(const QString& message)>& failed);

}  // namespace reins::app
