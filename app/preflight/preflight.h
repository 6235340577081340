// Validates a draft before launch: its settings immediately, then with `reins check` once typing pauses.
#pragma once

#include <QString>
#include <QTimer>
#include <functional>
#include <memory>
#include <optional>

#include "base/problem.h"
#include "schema/replies/check_reply.h"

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
        Unknown,  // `reins check` returned no result; a warning says why
    };

    using MoreProblems = std::function<std::vector<Problem>()>;

    Preflight(const ConfigDraft& draft, QObject* parent);

    // Adds the errors that the draft alone does not reveal, such as a change that a fork cannot make. Call
    // run_quick_check() if they change while the draft does not.
    void set_more_problems(MoreProblems more) { more_problems_ = std::move(more); }
    // The problems that are known without asking `reins`.
    std::vector<Problem> immediate_problems() const;

    State state() const { return state_; }
    const std::vector<Problem>& problems() const { return problems_; }
    // The latest report. It is kept through an edit so that the layout does not jump; is_current() is then
    // false.
    const CheckReply& report() const { return report_; }
    bool is_current() const { return current_; }
    // Whether the check also calls the rewards.
    bool is_full() const { return full_; }

    // The automatic check after an edit is quick: it runs no user code and sends no requests to rewards. The
    // full check does both.
    void run_quick_check() { restart(false); }
    void run_full_check() { restart(true); }

signals:
    void changed();

private:
    void restart(bool full);
    void on_reply(const BackendReply& reply);

    const ConfigDraft& draft_;
    MoreProblems more_problems_;
    State state_ = State::Checking;
    std::vector<Problem> problems_;
    CheckReply report_;
    QString origin_;  // of the draft that report_ describes
    bool current_ = false;
    bool full_ = false;
    QTimer debounce_timer_;
    std::unique_ptr<QObject> check_;  // owns the call in flight, so a stale reply never arrives
};

}  // namespace reins::app
