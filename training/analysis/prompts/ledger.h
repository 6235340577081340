// Groups a run's training samples by prompt, and keeps up as the run grows.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/samples/selector.h"
#include "schema/config/config.h"
#include "schema/replies/ledger_replies.h"

namespace reins::index {

// Use it within SampleIndex::read(). Its methods throw InputError for a reward that the run lacks.
class Ledger {
public:
    Ledger(SampleIndex& index, Selector& selector) : index_(index), selector_(selector) {}

    LedgerReply list(const LedgerRequest& request);
    // `max_chars` of 0 truncates nothing.
    HistoriesReply histories(const HistoriesRequest& request);

private:
    // What the ledger needs from the run's manifest and configuration.
    struct RunSettings {
        bool has_rows = true;
        int since_step = 0;
        std::vector<int64_t> excluded;  // ascending
        std::optional<double> pass_reward;
        std::map<std::string, double> weights;
        std::vector<RewardConfig> reweighted;  // the rewards, if a weight changed during the run
    };
    struct Prompt {
        int64_t id = 0;
        std::vector<uint32_t> samples;  // positions in Samples::numbers
    };
    struct Samples {
        int64_t generation = 0;
        SampleNumber seen = 0;
        SampleNumbers numbers;
        std::vector<uint32_t> owners;  // for each of `numbers`, its position in `prompts`
        // For each of `numbers`, by reward name. The run's own measure is under "".
        std::map<std::string, std::vector<double>> values;
        std::vector<Prompt> prompts;
        std::unordered_map<uint64_t, uint32_t> by_key;  // the row, or without rows the prompt's hash
        uint8_t last_scored_pass = 0;
    };

    static RunSettings read_settings(const RunFolder& run);
    void follow();
    const std::vector<double>& values_of(const std::string& reward);
    std::string default_reward();
    SolvedRule resolve(const SolvedChoice& choice);
    void fill_history(std::vector<Visit>& history, const Prompt& prompt, const SolvedRule& rule);
    std::vector<bool> prompts_with(const std::string& text);

    SampleIndex& index_;
    Selector& selector_;
    RunSettings settings_;
    Samples samples_;
};

}  // namespace reins::index
