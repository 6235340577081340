#include "control/ranks/temporary_ranks.h"

#include <fmt/format.h>

#include <cstring>

namespace reins {

ScratchRanks::ScratchRanks(std::string work, const HealthConfig& health, OnAlarm on_alarm)
    : work_(std::move(work)), health_(health), on_alarm_(std::move(on_alarm)) {}

std::optional<Report> ScratchRanks::start(Launch launch, const std::vector<std::string>& devices) {
    fs::create_directories(scratch_.logs());
    ranks_.start(scratch_, std::move(launch), devices);
    return await_reports();
}

std::optional<Report> ScratchRanks::carry_out(const Order& order) {
    if (failure_) return std::nullopt;
    ranks_.order(order);
    return await_reports();
}

void ScratchRanks::end() {
    ranks_.end(!failure_);
}

std::optional<Report> ScratchRanks::await_reports() {
    while (!failure_ && !ranks_.all_reported()) attend();
    if (failure_) return std::nullopt;
    std::vector<Report> reports = ranks_.take_reports();
    // The first rank speaks for all, but each has its own samples.
    for (size_t rank = 1; rank < reports.size(); ++rank) {
        for (size_t batch = 0; batch < reports.front().samples.size(); ++batch)
            reports.front().samples[batch] += reports[rank].samples.at(batch);
    }
    return std::move(reports.front());
}

void ScratchRanks::attend() {
    std::vector<pollfd> descriptors = {{StopSignals::descriptor(), POLLIN, 0}};
    ranks_.add_descriptors(descriptors);
    ::poll(descriptors.data(), descriptors.size(), 100);
    if (const int signal = StopSignals::take()) {
        failure_ = {std::nullopt, fmt::format("{} was ended by SIG{}.", work_, sigabbrev_np(signal))};
        return;
    }
    ranks_.listen();
    ranks_.end_terminated();
    const Verdict verdict = judge_ranks(ranks_.signs(), health_, ranks_.listened());
    const std::string alarm = verdict.diagnosis ? verdict.diagnosis->text : "";
    if (verdict.fatal) {
        failure_ = with_log(*verdict.diagnosis);
        refused_ = verdict.refused;
    } else if (deadline_ && steady_seconds() > *deadline_) {
        const Diagnosis cause = verdict.diagnosis.value_or(Diagnosis{0, ""});
        failure_ = with_log(cause);
        failure_->text =
            fmt::format("{} did not end in time.{}{}", work_, alarm.empty() ? "" : " ", failure_->text);
    } else if (std::exchange(alarm_, alarm) != alarm && verdict.diagnosis) {
        on_alarm_(with_log(*verdict.diagnosis));
    }
}

// The log goes with the scratch folder, so its end is shown in place of its name.
Diagnosis ScratchRanks::with_log(Diagnosis diagnosis) const {
    if (!diagnosis.rank) return diagnosis;
    constexpr int lines = 40;
    diagnosis.log = last_lines(scratch_.rank_log(*diagnosis.rank), lines);
    diagnosis.text = diagnosis.text.substr(0, diagnosis.text.find(" See logs/"));
    return diagnosis;
}

}  // namespace reins
