#include "assets/examples/examples.h"

#include <unordered_set>

#include "assets/datasets/holdout.h"
#include "assets/examples/example_maker.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// Builds the examples of data.train, and then those of data.eval.
class ExampleScanner {
public:
    ExampleScanner(const Config& config, const fs::path& folder, const ModelInfo& info, std::time_t today)
        : config_(config), maker_(config, folder, info, today) {}

    ExampleScan scan() && {
        const DataConfig& data = config_.data;
        if (!data.train.empty())
            scan_.train = with_setting_key("data.train", [&] { return read(data.train, true); });
        if (data.eval) scan_.eval = with_setting_key("data.eval", [&] { return read(*data.eval, false); });
        scan_.limit = maker_.limit();
        return std::move(scan_);
    }

private:
    ExampleReport read(const DataSource& source, bool is_training) {
        const DataConfig& data = config_.data;
        ExampleRows rows(source, data, row_use(config_.algorithm));
        // Split before any row is skipped, so that the split does not depend on the model.
        const bool is_split = is_training && data.holdout > 0;
        const std::vector<bool> eval_mask = is_split ? holdout_mask(rows, data.holdout) : std::vector<bool>();
        ExampleReport report{source};
        rows.each([&](const ExampleRow& row) {
            heartbeat::tick();
            const int64_t index = report.rows++;
            add(row, index, is_split ? eval_mask.at(index) : !is_training, report);
        });
        report.notes = rows.notes();
        return report;
    }

    void add(const ExampleRow& row, int64_t index, bool is_eval, ExampleReport& report) {
        if (row.is_undesired) return report.skipped[SkipReason::Undesired].add(row.row);
        std::variant<EncodedExample, SkipReason> outcome = maker_.make(row);
        if (const auto* why = std::get_if<SkipReason>(&outcome)) return report.skipped[*why].add(row.row);
        auto& [example, truncated] = std::get<EncodedExample>(outcome);
        if (truncated) report.truncated.add(row.row);
        if (example.is_chat) ++report.chats;
        if (config_.data.eval && !is_eval) trained_prompts_.insert(prompt_identity(row));
        if (is_eval && trained_prompts_.contains(prompt_identity(row))) report.leaked.add(row.row);
        example.index = index;
        (is_eval ? scan_.examples.eval : scan_.examples.train).push_back(std::move(example));
    }

    const Config& config_;
    ExampleMaker maker_;
    ExampleScan scan_;
    std::unordered_set<std::string> trained_prompts_;
};

void require_examples(const std::vector<Example>& examples, const std::string& key) {
    if (examples.empty()) throw InputError(key, "It leaves no usable row.", "Run `reins check` to see why.");
}

}  // namespace

std::vector<const Trajectory*> trajectories_of(std::span<const Example* const> examples) {
    std::vector<const Trajectory*> trajectories;
    for (const Example* example : examples) {
        for (const ExampleText& text : example->texts) trajectories.push_back(&text.trajectory);
    }
    return trajectories;
}

ExampleScan scan_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                          std::time_t today) {
    return ExampleScanner(config, folder, info, today).scan();
}

Examples load_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                       std::time_t today) {
    ExampleScan scan = scan_examples(config, folder, info, today);
    if (scan.train) require_examples(scan.examples.train, "data.train");
    if (scan.eval) require_examples(scan.examples.eval, "data.eval");
    if (scan.train && config.data.holdout > 0) require_examples(scan.examples.eval, "data.holdout");
    return std::move(scan.examples);
}

std::vector<Example> load_eval_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                                        std::time_t today) {
    Config eval_only = config;
    eval_only.data.train = {};
    return load_examples(eval_only, folder, info, today).eval;
}

}  // namespace reins
