// Runs one real training step of the draft through `reins dry-run`, and holds the measurements.
#pragma once

#include <QObject>
#include <QStringList>
#include <memory>
#include <optional>

#include "app/backend/host.h"
#include "base/json/json.h"

namespace reins::app {

class ConfigDraft;
struct BackendReply;

class DryRun : public QObject {
    Q_OBJECT

public:
    enum class State { None, Running, Done, Failed };

    struct Result {
        std::optional<double> load_seconds;
        std::optional<double> step_seconds;
        std::optional<double> projected_seconds;
        std::optional<int64_t> peak_bytes;
        std::optional<int64_t> estimated_bytes;
        QString error;
        QStringList notes;  // what the projection assumes
    };

    DryRun(const ConfigDraft& draft, QObject* parent);

    State state() const { return state_; }
    const Result& result() const { return result_; }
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
    Result result_;
    Host host_;
    Json config_;
    std::unique_ptr<QObject> call_;
};

}  // namespace reins::app
