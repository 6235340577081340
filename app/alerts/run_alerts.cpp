#include "app/alerts/run_alerts.h"

#include <QRegularExpression>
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

RunAlerts::RunAlerts(AttachedRun& run, QObject* parent) : QObject(parent), run_(run) {
    connect(&run.events(), &EventTable::rowsInserted, this,
            [this](const QModelIndex&, int first, int last) { take_events(first, last); });
    connect(&run, &AttachedRun::rewound, this, &RunAlerts::start_over);
    connect(&run, &AttachedRun::status_changed, this, &RunAlerts::follow_records);
    connect(&run, &AttachedRun::relinked, this, &RunAlerts::follow_again);
}

void RunAlerts::take_events(int first_row, int last_row) {
    bool differs = false;
    for (int row = first_row; row <= last_row; ++row) {
        const RunEvent& event = run_.events().at(row);
        if (event.type == "alert") {
            alerts_.push_back(event);
            differs = true;
        }
        if (event.state != "starting") continue;
        const auto later = std::stable_partition(
            alerts_.begin(), alerts_.end(), [&](const RunEvent& alert) { return alert.step <= event.step; });
        if (later == alerts_.end()) continue;
        overtaken_.insert(overtaken_.end(), later, alerts_.end());
        alerts_.erase(later, alerts_.end());
        follow_again();
        differs = true;
    }
    if (differs) emit changed();
}

void RunAlerts::start_over() {
    delete std::exchange(following_, nullptr);
    alerts_.clear();
    overtaken_.clear();
    emit changed();
}

void RunAlerts::follow_again() {
    delete std::exchange(following_, nullptr);
    follow_records();
}

void RunAlerts::take_found(const RunEvent& alert) {
    const auto is_same = [&](const RunEvent& known) {
        return known.step == alert.step && known.metric == alert.metric && known.setting == alert.setting;
    };
    if (std::erase_if(overtaken_, is_same) > 0) {
        const auto is_later = [&](const RunEvent& known) { return known.step > alert.step; };
        alerts_.insert(std::ranges::find_if(alerts_, is_later), alert);
        emit changed();
        return;
    }
    if (!run_.status() || run_.status()->watched.empty()) return;
    // After a lost link they all come again.
    const auto is_told = [&](const RunEvent& known) {
        return known.step == alert.step && known.text == alert.text;
    };
    if (std::ranges::none_of(alerts_, is_told)) run_.events().append({alert});
}

void RunAlerts::follow_records() {
    if (!run_.link().is_up()) return;
    if (following_ != nullptr || run_.is_loading() || !run_.status()) return;
    if (run_.status()->watched.empty() && overtaken_.empty()) return;
    following_ = new QObject(this);
    const auto take_line = [this](const QByteArray& line) {
        RecordBatch batch;
        if (add_event_line(batch, line.toStdString())) take_found(batch.events.front());
    };
    new BackendCall(
        run_.host(), following_, {"alerts", run_.folder(), "--follow"},
        [this](const BackendReply& reply) {
            // The run's reader tells of a lost link.
            constexpr int retry_ms = 5000;
            if (reply.is_unreachable())
                return QTimer::singleShot(retry_ms, following_, [this] { follow_again(); });
            if (reply.status != 0) emit run_.refused("This job's alerts are not followed. " + reply.errors);
        },
        [this, take_line](QProcess& process) {
            connect(&process, &QProcess::readyReadStandardOutput, following_, [&process, take_line] {
                while (process.canReadLine()) take_line(process.readLine());
            });
        });
}

}  // namespace reins::app
