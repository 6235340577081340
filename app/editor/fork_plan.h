// A fork being edited in the form: its starting checkpoint, and the `reins fork` command for its changes.
#pragma once

#include <QMap>
#include <QStringList>
#include <functional>
#include <optional>

#include "app/window/run_list.h"
#include "base/problem.h"
#include "schema/replies/fork_reply.h"

namespace reins::app {

struct BackendReply;

// Adds to data.exclude_rows.
Json with_excluded_rows(Json config, const QList<qint64>& more);

// `config` has its defaults filled in.
struct ForkPlan : ForkPlanReply {
    RunAddress parent;
    QString parent_name;
    QList<qint64> without;          // rows of the parent's data that the user chose to leave out
    QMap<QString, double> weights;  // that the user chose, by reward name

    // What the form opens with: `config`, with `weights` set and `without` added to its excluded rows.
    Json document() const;
    // `resolved` is the form's document with its defaults filled in.
    QStringList command(const Json& resolved) const;
    // One problem for each changed setting in `resolved` that a fork cannot change.
    std::vector<Problem> problems(const Json& resolved) const;
};

// Plans a fork from the last checkpoint before step `before`, or from the latest checkpoint if it is empty.
void request_fork_plan(QObject* context, const RunAddress& parent, const QString& parent_name,
                       std::optional<int> before, const std::function<void(const ForkPlan&)>& done,
                       const std::function<void(const BackendReply&)>& failed);
QString why_no_fork_plan(const BackendReply& reply);

}  // namespace reins::app
