// A run folder that a test writes itself, record by record.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <QString>
#include <map>

#include "schema/run/run_folder.h"

namespace reins::test {

class WrittenRun {
public:
    explicit WrittenRun(const std::string& name, RunState state = RunState::Finished, double started = 1)
        : status{.name = name, .steps = 100, .pid = ::getpid(), .started = started},
          folder(runs_folder() / name) {
        fs::create_directories(folder.logs());
        write_file_atomically(folder.config(), R"({"algorithm": {"kl": {"target": 6.0}}})");
        publish(state);
        write_file_atomically(folder.manifest(), R"({"format": 1})");
    }

    QString path() const { return QString::fromStdString(folder.root()); }

    // Holds the lock while the state is a live one, as a supervisor does.
    void publish(RunState state) {
        status.state = state;
        if (!has_ended(state) && !lock_) lock_ = folder.try_lock();
        write_file_atomically(folder.status(), to_pretty(to_json(status)));
        if (has_ended(state)) lock_ = {};
    }

    void append(Stream stream, const std::string& bytes) const {
        write_all(open_file(folder.stream(stream), O_WRONLY | O_APPEND | O_CREAT), bytes, folder.root());
    }

    void add_step(int step, double reward) const {
        append(Stream::Metrics, to_line({{"step", step}, {"reward/mean", number_to_json(reward)}}));
    }

    void add_sample(int step, const std::string& response, double reward) const {
        append(Stream::Samples, sample_line({.id = next_id(step),
                                             .step = step,
                                             .split = "train",
                                             .prompt = "The film",
                                             .response = response,
                                             .reward = reward,
                                             .tokens = TokenLists{.ids = {1, 2, 3}}}));
    }

    // A sample without an id gets the next one.
    void add(SampleRecord sample) const {
        if (sample.id.empty()) sample.id = next_id(sample.step);
        append(Stream::Samples, sample_line(sample));
    }

    // Two records, as the ranks write them.
    void add_pair(int step, int group, double chosen, double rejected, const std::string& set = {}) const {
        const std::string start = (set.empty() ? "train-" : "eval-" + set + '-') + std::to_string(step) + '-';
        for (const std::string side : {"chosen", "rejected"}) {
            const std::string name = std::to_string(group) + "-" + side;
            add({.id = start + name,
                 .step = step,
                 .split = set.empty() ? "train" : "eval",
                 .group = group,
                 .columns = {{"preference", side}, {"preference_margin", chosen - rejected}},
                 .prompt = "Which?",
                 .response = set + name,
                 .finish = "given",
                 .reward = side == "chosen" ? chosen : rejected,
                 .set = set});
        }
    }

    // Makes this a finished run whose checkpoint contains `tensor`.
    void describe(const std::string& algorithm, const Json& lora = {},
                  const std::string& tensor = "score.weight") {
        write_file_atomically(folder.config(), to_pretty({{"policy", {{"model", "base"}, {"lora", lora}}},
                                                          {"algorithm", {{"name", algorithm}}}}));
        fs::create_directories(folder.checkpoints() / "step-000100");
        write_file_atomically(folder.checkpoints() / "step-000100" / "manifest.json",
                              to_pretty({{"shapes", {{tensor, {1, 8}}}}}));
        status.checkpoint_step = 100;
        publish(status.state);
    }

    Status status;
    RunFolder folder;

private:
    std::string next_id(int step) const {
        return "train-" + std::to_string(step) + '-' + std::to_string(samples_in_step_[step]++);
    }

    Descriptor lock_;
    mutable std::map<int, int> samples_in_step_;
};

}  // namespace reins::test
