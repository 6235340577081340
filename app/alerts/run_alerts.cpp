#include "app/alerts/run_alerts.h"

#include <QRegularExpression>
#include <QStringList>
#include <QTimer>
#include <algorithm>

#include "app/backend/backend_call.h"
#include "app/run/attached_run.h"
#include "app/run/record_parsing.h"

namespace reins::app {

QString alert_headline(const RunEvent& alert) {
    static const QRegularExpression clause_end("[:,.](\\s|$)");
    return alert.text.left(alert.text.indexOf(clause_end));
}

int alert_importance(const RunEvent& alert) {
    // Inefficiencies, then symptoms, then their likely causes.
    static const QStringList rising = {"cut_off",          "no_spread",     "dominant_reward", "length_drift",
                                       "entropy_collapse", "kl_negative",   "kl_runaway",      "repetition",
                                       "first_ratio",      "reward_hacking"};
    return static_cast<int>(rising.indexOf(alert.rule)) + 1;
}

RunAlerts::RunAlerts(AttachedRun& run, QObject* parent) : QObject(parent), run_(run) {
    connect(&run.events(), &EventTable::rowsInserted, this,
            [this](const QModelIndex&, int first, int last) { on_events_inserted(first, last); });
    connect(&run, &AttachedRun::rewound, this, &RunAlerts::reset);
    connect(&run, &AttachedRun::status_changed, this, &RunAlerts::start_following);
    connect(&run, &AttachedRun::reconnected, this, &RunAlerts::restart_following);
}

void RunAlerts::on_events_inserted(int first_row, int last_row) {
    bool has_changed = false;
    for (int row = first_row; row <= last_row; ++row) {
        const RunEvent& event = run_.events().at(row);
        if (event.type == "alert") {
            alerts_.push_back(event);
            has_changed = true;
        }
        if (event.state != "starting") continue;
        const auto later = std::stable_partition(
            alerts_.begin(), alerts_.end(), [&](const RunEvent& alert) { return alert.step <= event.step; });
        if (later == alerts_.end()) continue;
        rolled_back_.insert(rolled_back_.end(), later, alerts_.end());
        alerts_.erase(later, alerts_.end());
        restart_following();
        has_changed = true;
    }
    if (has_changed) emit changed();
}

void RunAlerts::reset() {
    delete std::exchange(following_, nullptr);
    alerts_.clear();
    rolled_back_.clear();
    emit changed();
}

void RunAlerts::restart_following() {
    delete std::exchange(following_, nullptr);
    start_following();
}

void RunAlerts::on_alert_found(const RunEvent& alert) {
    const auto is_same = [&](const RunEvent& known) {
        return known.step == alert.step && known.metric == alert.metric && known.setting == alert.setting;
    };
    if (std::erase_if(rolled_back_, is_same) > 0) {
        const auto is_later = [&](const RunEvent& known) { return known.step > alert.step; };
        alerts_.insert(std::ranges::find_if(alerts_, is_later), alert);
        emit changed();
        return;
    }
    if (!run_.status() || run_.status()->watched.empty()) return;
    // After a reconnect, every alert is sent again.
    const auto is_duplicate = [&](const RunEvent& known) {
        return known.step == alert.step && known.text == alert.text;
    };
    if (std::ranges::none_of(alerts_, is_duplicate)) run_.events().append({alert});
}

void RunAlerts::start_following() {
    if (!run_.link().is_up()) return;
    if (following_ != nullptr || run_.is_loading() || !run_.status()) return;
    if (run_.status()->watched.empty() && rolled_back_.empty()) return;
    following_ = new QObject(this);
    const auto on_line = [this](const QByteArray& line) {
        RecordBatch batch;
        if (add_event_line(batch, line.toStdString())) on_alert_found(batch.events.front());
    };
    new BackendCall(
        run_.host(), following_, {"alerts", run_.folder(), "--follow"},
        [this](const BackendReply& reply) {
            // The run's reader reports a lost connection.
            constexpr int retry_ms = 5000;
            if (reply.is_unreachable())
                return QTimer::singleShot(retry_ms, following_, [this] { restart_following(); });
            if (reply.status != 0) emit run_.refused("This job's alerts cannot be tracked. " + reply.errors);
        },
        [this, on_line](QProcess& process) {
            connect(&process, &QProcess::readyReadStandardOutput, following_, [&process, on_line] {
                while (process.canReadLine()) on_line(process.readLine());
            });
        });
}

}  // namespace reins::app
