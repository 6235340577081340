// Runs `reins explain` for the window: first the plan, and then, on request, the replay.
#pragma once

#include <QObject>
#include <memory>
#include <optional>

#include "app/backend/host.h"
#include "schema/replies/explain_reply.h"

namespace reins::app {

class StepExplainer : public QObject {
    Q_OBJECT

public:
    enum class State { Planning, Refused, Ready, Replaying, Failed, Explained };

    StepExplainer(Host host, QString folder, QObject* parent);

    // Cancels any replay. A result that was kept is loaded without start().
    void plan(int step);
    void start();
    void cancel();

    State state() const { return state_; }
    const ExplainPlan& current_plan() const { return plan_; }
    int replayed_steps() const { return replayed_; }
    // Why the state is Refused or Failed.
    const QString& error() const { return error_; }
    // Null unless the state is Explained.
    const std::shared_ptr<const Explanation>& explanation() const { return explanation_; }

signals:
    void changed();

private:
    QStringList arguments(const QString& flag) const;
    void parse(const QString& output);
    void set_state(State state, const QString& error = {});

    Host host_;
    QString folder_;
    State state_ = State::Planning;
    ExplainPlan plan_;
    int replayed_ = 0;
    QString error_;
    std::shared_ptr<const Explanation> explanation_;
    std::unique_ptr<QObject> call_context_;  // replacing it ends the command
};

// "Replays steps 11 to 14 from the checkpoint of step 10, which takes about 45 s."
QString describe_plan(const ExplainPlan& plan);
// "73.5%" or "−2.1%"
QString format_share(double share);

}  // namespace reins::app
