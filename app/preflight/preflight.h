// What is known about a draft before launch: at once from its settings, and after a pause from `reins check`.
#pragma once

#include <QString>
#include <QTimer>
#include <memory>
#include <optional>

#include "app/preflight/check_report.h"
#include "base/problem.h"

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
    // The last answer's figures. They stay through an edit, so that nothing jumps, but are then not current.
    const CheckReport& report() const { return report_; }
    bool is_current() const { return current_; }
    // Whether the check also calls the rewards.
    bool is_full() const { return full_; }

    // After an edit the check is quick: it runs none of the user's code and sends no request to a reward.
    void check_in_full() { restart(true); }

signals:
    void changed();

private:
    void restart(bool full);
    void take_reply(const BackendReply& reply);

    const ConfigDraft& draft_;
    State state_ = State::Checking;
    std::vector<Problem> problems_;
    CheckReport report_;
    QString origin_;  // of the draft that the report is of
    bool current_ = false;
    bool full_ = false;
    QTimer pause_;
    std::unique_ptr<QObject> check_;  // owns the call in flight, so a stale answer never arrives
};

// The changes, by dotted key, that mend a problem. Empty if it takes more than settings.
Json mending_changes(const Problem& problem);

}  // namespace reins::app
