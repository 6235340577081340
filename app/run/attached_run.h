// The run that the window shows: its live status and full history, and the commands it accepts.
#pragma once

#include <QObject>

#include "app/backend/host.h"
#include "app/backend/link_state.h"
#include "app/curves/axis_marks.h"
#include "app/curves/metric_history.h"
#include "app/curves/sample_splits.h"
#include "app/log/event_table.h"
#include "app/ranks/phase_history.h"
#include "app/samples/sample_service.h"
#include "app/samples/sample_table.h"
#include "schema/records/status.h"
#include "schema/specs/algorithm_spec.h"

namespace reins::app {

class RunReader;

// Deleting this object does not stop the run.
class AttachedRun : public QObject {
    Q_OBJECT

public:
    AttachedRun(Host host, const QString& folder, QObject* parent = nullptr);
    explicit AttachedRun(const QString& folder, QObject* parent = nullptr)
        : AttachedRun(Host(), folder, parent) {}
    ~AttachedRun() override;

    const Host& host() const { return host_; }
    // While the link is down, the status and the history keep their last received values.
    const LinkState& link() const { return link_; }
    void reconnect_now();
    // A path on its host.
    const QString& folder() const { return folder_; }
    QString name() const { return title_.isEmpty() ? folder_.section('/', -1) : title_; }
    // Sets the user's name for the run, which comes from the run list.
    void set_title(const QString& title);
    // Empty until it has been read, and while the run is unreadable.
    const std::optional<Status>& status() const { return status_; }
    bool is_live() const { return status_ && !has_ended(status_->state); }
    // Whether `reins set` would reach it.
    bool accepts_changes() const;
    // Whether Reins trains it, rather than only watching another trainer. False until the status is read.
    bool is_own() const { return status_ && status_->watched.empty(); }
    // Whether it has a step that can be explained.
    bool has_own_steps() const { return is_own() && history_.last_step().value_or(0) > 0; }
    // The checkpoint from which `reins fork --before step` would start. Empty if that would be refused.
    std::optional<int> fork_point(int before) const;
    bool is_loading() const { return loading_; }
    bool is_restarting() const { return restarting_; }
    const QString& config_text() const { return config_text_; }
    std::optional<double> kl_target() const { return kl_target_; }
    const std::string& algorithm() const { return algorithm_; }
    // The latest automatic restart since the run was last started by hand. Null if there is none.
    const RunEvent* last_restart() const;

    const MetricHistory& history() const { return history_; }
    const AxisMarks& marks() const { return marks_; }
    const PhaseHistory& phases() const { return phases_; }
    SampleService& sample_service() { return sample_service_; }
    SampleTable& samples() { return samples_; }
    SampleSplits& splits() { return splits_; }
    EventTable& events() { return events_; }

    void pause() { send("pause"); }
    // Continues a paused run, or an ended one from its last checkpoint.
    void resume();
    // Starts an ended run again from its last checkpoint. `steps` replaces the number of steps.
    void restart(std::optional<int> steps);
    void checkpoint() { send("checkpoint"); }
    void stop() { send("stop"); }
    // Emits log_read() with the tail of this rank's output whenever it changes. No rank stops following.
    void follow_log(std::optional<int> rank);

signals:
    void status_changed();
    // The history was cleared, and the configuration may have changed.
    void rewound();
    // Also emitted after rewound().
    void config_changed();
    void records_added();
    void log_read(const QString& text);
    // status_changed() follows.
    void link_changed();
    // The link is up again after it was down.
    void reconnected();
    void unreadable(const QString& message);
    void refused(const QString& message);

private:
    void send(const QString& command);
    void apply_change(const RunEvent& event);
    void rewind(const QString& config_text);
    void on_link_changed(const LinkState& link);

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
    std::string algorithm_ = default_algorithm().name;
    MetricHistory history_;
    AxisMarks marks_;
    PhaseHistory phases_;
    SampleService sample_service_{host_, folder_};
    SampleTable samples_{sample_service_};
    SampleSplits splits_{sample_service_};
    EventTable events_;
};

}  // namespace reins::app
