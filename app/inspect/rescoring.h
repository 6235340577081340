// Runs `reins rescore`, and sums up its lines as they come: both rewards by step, and the greatest changes.
#pragma once

#include <QObject>
#include <memory>
#include <vector>

#include "app/curves/step_means.h"
#include "base/json/json.h"

namespace reins::app {

class AttachedRun;

struct RescoreScope {
    bool held_out = false;
    std::optional<int> first_step;
    std::optional<int> last_step;
    std::optional<int64_t> most;  // samples, spread evenly
};

struct RewardChange {
    QString id;
    int step = 0;
    double was = 0;
    double now = 0;
};

struct RescoreSummary {
    int64_t samples = 0;
    int64_t unscored = 0;  // by the new rewards
    int64_t changed = 0;
    Series was;
    Series now;
    std::vector<RewardChange> greatest;  // the greatest first
};

class Rescoring : public QObject {
    Q_OBJECT

public:
    static constexpr size_t kMostChanges = 100;

    Rescoring(AttachedRun& run, QObject* parent);

    void start(const Json& rewards, const RescoreScope& scope);
    // What it has found so far stays.
    void stop();

    bool is_running() const { return call_ != nullptr; }
    // The samples that it means to score, of those in its scope. Both are 0 until they are known.
    int64_t planned() const { return planned_; }
    int64_t in_scope() const { return in_scope_; }
    const RescoreSummary& summary() const { return summary_; }
    const QString& failure() const { return failure_; }

signals:
    void changed();

private:
    struct Tally;

    void launch(const QStringList& arguments);
    void take_output();
    void end(const QString& failure);

    AttachedRun& run_;
    std::unique_ptr<QObject> call_;
    std::shared_ptr<Tally> tally_;  // for one background job at a time
    QByteArray output_;
    bool tallying_ = false;
    std::optional<QString> ending_;  // the program has ended, with this failure or none
    int64_t planned_ = 0;
    int64_t in_scope_ = 0;
    RescoreSummary summary_;
    QString failure_;
};

}  // namespace reins::app
