// Ranks without a run folder. They are monitored like a run's ranks, and leave no files behind.
#pragma once

#include <functional>

#include "base/process/signals.h"
#include "control/ranks/rank_group.h"
#include "control/records/socket_server.h"

namespace reins {

class TemporaryRanks {
public:
    using OnAlarm = std::function<void(const Diagnosis&)>;

    // `work` names the task in messages: "The evaluation". `on_alarm` is called when ranks stall.
    TemporaryRanks(std::string work, const HealthConfig& health, OnAlarm on_alarm);

    // Work that is not done by `deadline`, in steady_seconds(), fails.
    void set_deadline(double deadline) { deadline_ = deadline; }

    // Both return rank 0's report with all ranks' samples as one batch, or nothing once there is a failure.
    std::optional<Report> start(Launch launch, const std::vector<std::string>& devices);
    std::optional<Report> execute(const RankCommand& command);
    void end();

    const std::vector<RankObservation>& observations() const { return ranks_.observations(); }
    const std::optional<Diagnosis>& failure() const { return failure_; }

private:
    std::optional<Report> await_reports();
    void poll_once();
    Diagnosis with_log(Diagnosis diagnosis) const;

    std::string work_;
    HealthConfig health_;
    OnAlarm on_alarm_;
    StopSignals signals_;
    RuntimeFolder runtime_;
    RunFolder folder_{runtime_.path()};
    RankGroup ranks_;
    std::string alarm_;
    std::optional<Diagnosis> failure_;
    std::optional<double> deadline_;
};

}  // namespace reins
