// Runs one real training step of the draft through `reins dry-run`, and holds the measurements.
#pragma once

#include <QObject>
#include <memory>

#include "app/backend/host.h"
#include "base/json/json.h"
#include "schema/replies/dry_run_reply.h"

namespace reins::app {

class ConfigDraft;
struct BackendReply;

class DryRun : public QObject {
    Q_OBJECT

public:
    enum class State { None, Running, Done, Failed };

    DryRun(const ConfigDraft& draft, QObject* parent);

    State state() const { return state_; }
    const DryRunReply& result() const { return result_; }
    const QString& failure() const { return failure_; }
    // False once the draft has changed since the dry run started.
    bool is_current() const;

    void start();
    // Cancels a dry run in progress and discards the result.
    void clear();

signals:
    void changed();

private:
    void on_reply(const BackendReply& reply);

    const ConfigDraft& draft_;
    State state_ = State::None;
    DryRunReply result_;
    QString failure_;
    Host host_;
    Json config_;
    std::unique_ptr<QObject> call_;
};

}  // namespace reins::app
