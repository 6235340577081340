#include "supervisor/evaluation.h"

#include <fmt/format.h>

#include <cstring>

#include "supervisor/rank_group.h"
#include "supervisor/signals.h"
#include "supervisor/socket_server.h"

namespace reins {
namespace {

class Evaluator {
public:
    Evaluator(const HealthConfig& health, std::function<void(const Diagnosis&)> on_alarm)
        : health_(health), on_alarm_(std::move(on_alarm)) {}

    Evaluation run(Launch launch, const std::vector<std::string>& devices, int step) {
        fs::create_directories(scratch_.logs());
        launch.run = scratch_.root();

        ranks_.start(scratch_, std::move(launch), devices);
        if (await_reports()) {
            ranks_.order({Order::Action::Evaluate, step});
            await_reports();
        }
        ranks_.end(!result_.failure);
        if (!result_.report.broken_reward.empty())
            result_.failure = {std::nullopt, result_.report.broken_reward};
        return result_;
    }

private:
    bool await_reports() {
        while (!result_.failure && !ranks_.all_reported()) attend();
        if (result_.failure) return false;
        result_.report = ranks_.take_reports().front();
        return true;
    }

    void attend() {
        std::vector<pollfd> descriptors = {{signals_.descriptor(), POLLIN, 0}};
        ranks_.add_descriptors(descriptors);
        ::poll(descriptors.data(), descriptors.size(), 100);
        if (const int signal = signals_.take()) {
            result_.failure = {std::nullopt,
                               fmt::format("The evaluation was ended by SIG{}.", sigabbrev_np(signal))};
            return;
        }
        ranks_.listen();
        ranks_.end_terminated();
        const Verdict verdict = judge_ranks(ranks_.signs(), health_, steady_seconds());
        const std::string alarm = verdict.diagnosis ? verdict.diagnosis->text : "";
        if (verdict.fatal) {
            result_.failure = with_log(*verdict.diagnosis);
            result_.refused = verdict.refused;
        } else if (std::exchange(alarm_, alarm) != alarm && verdict.diagnosis) {
            on_alarm_(with_log(*verdict.diagnosis));
        }
    }

    // The log goes with the scratch folder, so its end is shown in place of its name.
    Diagnosis with_log(Diagnosis diagnosis) const {
        if (!diagnosis.rank) return diagnosis;
        constexpr int lines = 40;
        diagnosis.log = last_lines(scratch_.rank_log(*diagnosis.rank), lines);
        diagnosis.text = diagnosis.text.substr(0, diagnosis.text.find(" See logs/"));
        return diagnosis;
    }

    HealthConfig health_;
    std::function<void(const Diagnosis&)> on_alarm_;
    StopSignals signals_;
    RuntimeFolder runtime_;
    RunFolder scratch_{runtime_.path()};
    RankGroup ranks_;
    std::string alarm_;
    Evaluation result_;
};

}  // namespace

Evaluation evaluate_checkpoint(Launch launch, const std::vector<std::string>& devices, int step,
                               const std::function<void(const Diagnosis&)>& on_alarm) {
    Evaluator evaluator(typed_config(launch.config).health, on_alarm);
    return evaluator.run(std::move(launch), devices, step);
}

}  // namespace reins
