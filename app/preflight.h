// What is known about a draft before launch: at once from its settings, and after a pause from `reins check`.
#pragma once

#include <QTimer>
#include <memory>
#include <optional>

#include "contract/problem.h"

namespace reins::app {

class ConfigDraft;
struct BackendReply;

class Preflight : public QObject {
    Q_OBJECT

public:
    enum class State {
        Refused,
        Checking,
        Passed,
        Unknown,  // `reins check` gave no answer; a warning says why
    };

    Preflight(const ConfigDraft& draft, QObject* parent);

    State state() const { return state_; }
    const std::vector<Problem>& problems() const { return problems_; }
    std::optional<int64_t> bytes_per_rank() const { return bytes_per_rank_; }

    // Follows every change of the draft by itself. Call it when files may have changed instead.
    void restart();

signals:
    void changed();

private:
    void take_reply(const BackendReply& reply);

    const ConfigDraft& draft_;
    State state_ = State::Checking;
    std::vector<Problem> problems_;
    std::optional<int64_t> bytes_per_rank_;
    QTimer pause_;
    std::unique_ptr<QObject> check_;  // owns the call in flight, so a stale answer never arrives
};

}  // namespace reins::app
