// The run that the window shows: its status and whole history, kept current, and the commands it takes.
#pragma once

#include <QObject>

#include "app/backend/host.h"
#include "app/backend/link_state.h"
#include "app/curves/metric_history.h"
#include "app/curves/sample_splits.h"
#include "app/log/event_table.h"
#include "app/ranks/phase_history.h"
#include "app/samples/sample_service.h"
#include "app/samples/sample_table.h"
#include "schema/records/status.h"

namespace reins::app {

class RunReader;

// Deleting it leaves the run going.
class AttachedRun : public QObject {
    Q_OBJECT

public:
    AttachedRun(Host host, const QString& folder, QObject* parent = nullptr);
    explicit AttachedRun(const QString& folder, QObject* parent = nullptr)
        : AttachedRun(Host(), folder, parent) {}
    ~AttachedRun() override;

    const Host& host() const { return host_; }
    // While it is not up, the status and the history are as they were last heard.
    const LinkState& link() const { return link_; }
    void try_link_now();
    // A path on its host.
    const QString& folder() const { return folder_; }
    QString name() const { return title_.isEmpty() ? folder_.section('/', -1) : title_; }
    // The name that the user has given it, which the run list knows.
    void set_title(const QString& title);
    // Empty until it has been read, and while the run is unreadable.
    const std::optional<Status>& status() const { return status_; }
    bool is_live() const { return status_ && !has_ended(status_->state); }
    // Whether `reins set` would reach it.
    bool takes_changes() const;
    bool is_loading() const { return loading_; }
    bool is_restarting() const { return restarting_; }
    const QString& config_text() const { return config_text_; }
    std::optional<double> kl_target() const { return kl_target_; }
    const std::string& algorithm() const { return algorithm_; }
    // The latest automatic restart since the run was last started by hand. Null if there is none.
    const RunEvent* last_restart() const;

    const MetricHistory& history() const { return history_; }
    const PhaseHistory& phases() const { return phases_; }
    SampleService& sample_service() { return sample_service_; }
    SampleTable& samples() { return samples_; }
    SampleSplits& splits() { return splits_; }
    EventTable& events() { return events_; }

    void pause() { send("pause"); }
    // Continues a paused run, or an ended one from its last checkpoint.
    void resume();
    void checkpoint() { send("checkpoint"); }
    void stop() { send("stop"); }
    // Has log_read() tell the end of that rank's output whenever it changes. With no rank it rests.
    void follow_log(std::optional<int> rank);

signals:
    void status_changed();
    // The history is empty again, and the configuration may be another.
    void rewound();
    // Also after rewound().
    void config_changed();
    void records_added();
    void log_read(const QString& text);
    // status_changed() follows.
    void link_changed();
    // The link is up again after it was down.
    void relinked();
    void unreadable(const QString& message);
    void refused(const QString& message);

private:
    void send(const QString& command);
    void take_change(const RunEvent& event);
    void rewind(const QString& config_text);
    void take_link(const LinkState& link);

    Host host_;
    QString folder_;
    QString title_;
    RunReader* reader_;
    LinkState link_;
    std::optional<int> log_rank_;
    std::optional<Status> status_;
    bool loading_ = true;
    bool restarting_ = false;
    QString config_text_;
    std::optional<double> kl_target_;
    std::string algorithm_ = "ppo";
    MetricHistory history_;
    PhaseHistory phases_;
    SampleService sample_service_{host_, folder_};
    SampleTable samples_{sample_service_};
    SampleSplits splits_{sample_service_};
    EventTable events_;
};

}  // namespace reins::app
