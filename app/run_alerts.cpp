#include "app/run_alerts.h"

#include <QRegularExpression>
#include <QTimer>
#include <algorithm>

#include "app/attached_run.h"
#include "app/backend_call.h"
#include "app/record_parsing.h"

namespace reins::app {

QString alert_headline(const RunEvent& alert) {
    static const QRegularExpression clause_end("[:,.](\\s|$)");
    return alert.text.left(alert.text.indexOf(clause_end));
}

RunAlerts::RunAlerts(AttachedRun& run, QObject* parent) : QObject(parent), run_(run) {
    connect(&run.events(), &EventTable::rowsInserted, this,
            [this](const QModelIndex&, int first, int last) { take_events(first, last); });
    connect(&run, &AttachedRun::rewound, this, &RunAlerts::start_over);
    connect(&run, &AttachedRun::status_changed, this, &RunAlerts::follow_watched_job);
    connect(&run, &AttachedRun::relinked, this, &RunAlerts::follow_again);
}

void RunAlerts::take_events(int first_row, int last_row) {
    const size_t before = alerts_.size();
    for (int row = first_row; row <= last_row; ++row) {
        if (const RunEvent& event = run_.events().at(row); event.type == "alert") alerts_.push_back(event);
    }
    if (alerts_.size() > before) emit changed();
}

void RunAlerts::start_over() {
    delete std::exchange(following_, nullptr);
    alerts_.clear();
    emit changed();
}

void RunAlerts::follow_again() {
    delete std::exchange(following_, nullptr);
    follow_watched_job();
}

void RunAlerts::follow_watched_job() {
    if (!run_.link().is_up()) return;
    if (following_ != nullptr || run_.is_loading() || !run_.status() || run_.status()->watched.empty())
        return;
    following_ = new QObject(this);
    const auto take_line = [this](const QByteArray& line) {
        RecordBatch batch;
        if (!add_event_line(batch, line.toStdString())) return;
        // After a lost link they all come again.
        const auto is_same = [&alert = batch.events.front()](const RunEvent& known) {
            return known.step == alert.step && known.text == alert.text;
        };
        if (std::ranges::none_of(alerts_, is_same)) run_.events().append(batch.events);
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
