// Runs `reins rescore` and summarizes its output as it streams: old and new rewards by step, and the largest
// changes.
#pragma once

#include <QObject>
#include <memory>
#include <vector>

#include "app/curves/step_means.h"
#include "base/json/json.h"

namespace reins::app {

class AttachedRun;

struct RescoreScope {
    bool is_eval = false;
    std::optional<int> first_step;
    std::optional<int> last_step;
    std::optional<int64_t> max_samples;  // evenly spaced over the scope
};

struct RewardChange {
    QString id;
    int step = 0;
    double before = 0;
    double after = 0;
};

struct RescoreSummary {
    int64_t samples = 0;
    int64_t unscored = 0;  // samples that the new rewards gave no score
    int64_t changed = 0;
    Series before;
    Series after;
    std::vector<RewardChange> largest_changes;  // largest first
};

class Rescoring : public QObject {
    Q_OBJECT

public:
    static constexpr size_t kMaxChanges = 100;

    Rescoring(AttachedRun& run, QObject* parent);

    void start(const Json& rewards, const RescoreScope& scope);
    // Keeps the results so far.
    void stop();

    bool is_running() const { return call_ != nullptr; }
    // How many samples will be scored, and how many are in the scope. Both are 0 until known.
    int64_t planned() const { return planned_; }
    int64_t in_scope() const { return in_scope_; }
    const RescoreSummary& summary() const { return summary_; }
    const QString& failure() const { return failure_; }

signals:
    void changed();

private:
    struct Tally;

    void launch(const QStringList& arguments);
    void process_output();
    void end(const QString& failure);

    AttachedRun& run_;
    std::unique_ptr<QObject> call_;
    std::shared_ptr<Tally> tally_;  // used by one background job at a time
    QByteArray output_;
    bool tallying_ = false;
    std::optional<QString> exit_error_;  // set once the process has exited; an empty string means success
    int64_t planned_ = 0;
    int64_t in_scope_ = 0;
    RescoreSummary summary_;
    QString failure_;
};

}  // namespace reins::app
