#include "control/ranks/temporary_ranks.h"

#include <fmt/format.h>

#include <cstring>

namespace reins {

TemporaryRanks::TemporaryRanks(std::string work, const HealthConfig& health, OnAlarm on_alarm)
    : work_(std::move(work)), health_(health), on_alarm_(std::move(on_alarm)) {}

std::optional<Report> TemporaryRanks::start(Launch launch, const std::vector<std::string>& devices) {
    fs::create_directories(folder_.logs());
    ranks_.start(folder_, std::move(launch), devices);
    return await_reports();
}

std::optional<Report> TemporaryRanks::execute(const RankCommand& command) {
    if (failure_) return std::nullopt;
    ranks_.broadcast(command);
    return await_reports();
}

void TemporaryRanks::end() {
    ranks_.end(!failure_);
}

std::optional<Report> TemporaryRanks::await_reports() {
    while (!failure_ && !ranks_.all_reported()) poll_once();
    if (failure_) return std::nullopt;
    std::vector<Report> reports = ranks_.take_reports();
    reports.front().samples = {merged_samples(reports)};
    return std::move(reports.front());
}

void TemporaryRanks::poll_once() {
    std::vector<pollfd> descriptors = {{signals_.descriptor(), POLLIN, 0}};
    ranks_.add_descriptors(descriptors);
    ::poll(descriptors.data(), descriptors.size(), 100);
    if (const int signal = signals_.take()) {
        failure_ = {std::nullopt, fmt::format("{} was ended by SIG{}.", work_, sigabbrev_np(signal))};
        return;
    }
    ranks_.poll_messages();
    ranks_.end_terminated();
    const HealthVerdict verdict =
        diagnose_ranks(ranks_.observations(), health_, ranks_.last_poll(), /*keeps_logs=*/false);
    const std::string alarm = verdict.diagnosis ? verdict.diagnosis->text : "";
    if (verdict.fatal) {
        failure_ = with_log(*verdict.diagnosis);
    } else if (deadline_ && steady_seconds() > *deadline_) {
        const Diagnosis cause = verdict.diagnosis.value_or(Diagnosis{0, ""});
        failure_ = with_log(cause);
        failure_->text =
            fmt::format("{} did not finish in time.{}{}", work_, alarm.empty() ? "" : " ", failure_->text);
    } else if (std::exchange(alarm_, alarm) != alarm && verdict.diagnosis) {
        on_alarm_(with_log(*verdict.diagnosis));
    }
}

// The log is deleted with the temporary folder, so its last lines are shown instead of its path.
Diagnosis TemporaryRanks::with_log(Diagnosis diagnosis) const {
    if (!diagnosis.rank) return diagnosis;
    constexpr int lines = 40;
    diagnosis.log = last_lines(folder_.rank_log(*diagnosis.rank), lines);
    return diagnosis;
}

}  // namespace reins
