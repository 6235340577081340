#include "assets/examples/examples.h"

#include <unordered_set>

#include "assets/datasets/holdout.h"
#include "assets/examples/example_maker.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// Makes the examples of the training file, and then those of the held-out one.
class Surveyor {
public:
    Surveyor(const Config& config, const fs::path& folder, const ModelInfo& info, std::time_t today)
        : config_(config), maker_(config, folder, info, today) {}

    ExampleSurvey survey() && {
        const DataConfig& data = config_.data;
        if (!data.train.empty())
            survey_.train = blaming("data.train", [&] { return read(data.train, true); });
        if (data.eval) survey_.eval = blaming("data.eval", [&] { return read(*data.eval, false); });
        survey_.limit = maker_.limit();
        return std::move(survey_);
    }

private:
    ExampleReport read(const DataSource& source, bool is_training) {
        const DataConfig& data = config_.data;
        ExampleRows rows(source, data, row_use(config_.algorithm));
        // Before any row is left out, so that the split does not depend on the model.
        const bool is_split = is_training && data.holdout > 0;
        const std::vector<bool> held_out = is_split ? held_out_rows(rows, data.holdout) : std::vector<bool>();
        ExampleReport report{source};
        rows.each([&](const ExampleRow& row) {
            pulse::tick();
            const int64_t index = report.rows++;
            add(row, index, is_split ? held_out.at(index) : !is_training, report);
        });
        report.notes = rows.notes();
        return report;
    }

    void add(const ExampleRow& row, int64_t index, bool is_held_out, ExampleReport& report) {
        if (row.is_undesired) return report.left_out[Unusable::Undesired].add(row.row);
        std::variant<MadeExample, Unusable> outcome = maker_.make(row);
        if (const auto* why = std::get_if<Unusable>(&outcome)) return report.left_out[*why].add(row.row);
        auto& [example, cut] = std::get<MadeExample>(outcome);
        if (cut) report.cut.add(row.row);
        if (example.is_chat) ++report.chats;
        if (config_.data.eval && !is_held_out) trained_prompts_.insert(prompt_identity(row));
        if (is_held_out && trained_prompts_.contains(prompt_identity(row))) report.trained_on.add(row.row);
        example.index = index;
        (is_held_out ? survey_.examples.held_out : survey_.examples.train).push_back(std::move(example));
    }

    const Config& config_;
    ExampleMaker maker_;
    ExampleSurvey survey_;
    std::unordered_set<std::string> trained_prompts_;
};

void require_examples(const std::vector<Example>& examples, const std::string& key) {
    if (examples.empty()) throw InputError(key, "It leaves no usable row.", "`reins check` tells why.");
}

}  // namespace

ExampleSurvey survey_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                              std::time_t today) {
    return Surveyor(config, folder, info, today).survey();
}

Examples load_examples(const Config& config, const fs::path& folder, const ModelInfo& info,
                       std::time_t today) {
    ExampleSurvey survey = survey_examples(config, folder, info, today);
    if (survey.train) require_examples(survey.examples.train, "data.train");
    if (survey.eval) require_examples(survey.examples.held_out, "data.eval");
    if (survey.train && config.data.holdout > 0) require_examples(survey.examples.held_out, "data.holdout");
    return std::move(survey.examples);
}

std::vector<Example> load_held_out_examples(const Config& config, const fs::path& folder,
                                            const ModelInfo& info, std::time_t today) {
    Config alone = config;
    alone.data.train = {};
    return load_examples(alone, folder, info, today).held_out;
}

}  // namespace reins
