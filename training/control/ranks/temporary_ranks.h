// Ranks with no run: they are watched as a run's are, and leave nothing behind.
#pragma once

#include <functional>

#include "base/process/signals.h"
#include "control/ranks/rank_group.h"
#include "control/records/socket_server.h"

namespace reins {

class ScratchRanks {
public:
    using OnAlarm = std::function<void(const Diagnosis&)>;

    // `work` names it in messages: "The evaluation". `on_alarm` hears of ranks that stand still.
    ScratchRanks(std::string work, const HealthConfig& health, OnAlarm on_alarm);

    // Work that is not done by then, on steady_seconds(), is a failure.
    void give_up_at(double deadline) { deadline_ = deadline; }

    // Both return rank 0's report, or nothing once there is a failure.
    std::optional<Report> start(Launch launch, const std::vector<std::string>& devices);
    std::optional<Report> carry_out(const Order& order);
    void end();

    const std::vector<RankSigns>& signs() const { return ranks_.signs(); }
    const std::optional<Diagnosis>& failure() const { return failure_; }
    // The failure is the input's fault.
    bool refused() const { return refused_; }

private:
    std::optional<Report> await_reports();
    void attend();
    Diagnosis with_log(Diagnosis diagnosis) const;

    std::string work_;
    HealthConfig health_;
    OnAlarm on_alarm_;
    StopSignals signals_;
    RuntimeFolder runtime_;
    RunFolder scratch_{runtime_.path()};
    RankGroup ranks_;
    std::string alarm_;
    std::optional<Diagnosis> failure_;
    std::optional<double> deadline_;
    bool refused_ = false;
};

}  // namespace reins
