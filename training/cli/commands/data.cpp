// `reins data`: prints rows as a run reads them or, given a model, as an offline algorithm trains on them.
#include <algorithm>
#include <iostream>

#include "assets/examples/example_rows.h"
#include "assets/examples/examples.h"
#include "assets/hub/dataset_files.h"
#include "assets/models/model_info.h"
#include "assets/models/planned_model.h"
#include "cli/commands.h"
#include "cli/fetch.h"
#include "cli/terminal.h"
#include "control/preflight/preflight.h"
#include "schema/config/config_file.h"
#include "schema/records/records.h"

namespace reins {
namespace {

// An instruction row prints as its text, plus its chat so that `reins score` reads it as a run does.
Json printed_row(const Row& row, const std::vector<Json>& responses = {}) {
    Json printed = {{"prompt", row.chat.is_null() || row.is_instruction ? Json(row.prompt) : row.chat}};
    if (responses.size() == 1) printed["completion"] = responses[0];
    if (responses.size() == 2) printed.update({{"chosen", responses[0]}, {"rejected", responses[1]}});
    for (const auto& [name, value] : row.columns.items()) printed.emplace(name, Json(value));
    if (row.is_instruction) printed[kChatColumn] = row.chat;
    return printed;
}

void print_notes(const std::vector<Problem>& notes) {
    for (const Problem& note : notes) std::cerr << describe_with_level(note) << '\n';
}

void print_example_rows(ExampleRows& rows) {
    print_notes(rows.notes());
    rows.each(
        [](const ExampleRow& example) { std::cout << to_line(printed_row(example.row, example.responses)); });
}

// Only SFT can use chats that all end with an answer. Returns false, printing no rows, for any other file.
bool print_finished_conversations(const DataConfig& data) {
    std::optional<ExampleRows> rows;
    bool are_finished = true;
    try {
        rows.emplace(data.train, data, RowUse::Examples).each([&](const ExampleRow& row) {
            are_finished = are_finished && row.is_conversation && !row.responses[0].empty();
        });
    } catch (const InputError&) {
        return false;  // the caller reports the error from reading the rows as prompts
    }
    if (are_finished) print_example_rows(*rows);
    return are_finished;
}

// Validates every row first, so that an invalid file prints no rows.
void print_prompt_rows(const DataConfig& data, bool may_be_examples) {
    ExampleRows rows(data.train, data, RowUse::Prompts);
    try {
        rows.each();
    } catch (const InputError&) {
        if (may_be_examples && print_finished_conversations(data)) return;
        throw;
    }
    print_example_rows(rows);
}

std::string data_source(const std::string& file) {
    if (!is_hub_address(file)) return fs::absolute(file);
    return find_dataset_files(file, false, download_bar()).pinned;
}

Json printed_example(const Example& example, const char* split) {
    Json printed = {{"prompt", example.prompt},
                    {"split", split},
                    {"row", example.index},
                    {"prompt_ids", example.prompt_tokens},
                    {"texts", Json::array()}};
    for (const ExampleText& text : example.texts) {
        const Trajectory& trajectory = text.trajectory;
        Json shown = {{"response", text.response}, {"ids", trajectory.tokens()}};
        std::vector<int> learned(trajectory.prompt.size(), 0);
        learned.insert(learned.end(), trajectory.loss_mask.begin(), trajectory.loss_mask.end());
        if (!learned.empty()) shown["learned"] = learned;
        printed["texts"].push_back(std::move(shown));
    }
    if (example.margin != 0) printed["margin"] = example.margin;
    printed["columns"] = example.columns;
    return printed;
}

void print_examples(const Json& document) {
    RunPlan plan = preflight(document).plan;
    std::erase_if(plan.problems, [](const Problem& problem) {
        return !problem.key.starts_with("data") && !problem.key.starts_with("policy") &&
               problem.key != "generation.stop_tokens";
    });
    if (has_errors(plan.problems)) throw InputError(plan.problems);
    for (const Problem& problem : plan.problems) std::cerr << describe_with_level(problem) << '\n';

    const Config config = typed_config(plan.config);
    const fs::path folder = fetch_pinned(plan.models.at("policy"), Fetch::Description).folder;
    const ModelInfo info = config.algorithm.spec().trains_reward_model
                               ? read_trainable_classifier_info(folder)
                               : read_model_info(folder, ModelRole::Policy);
    const Examples examples =
        load_examples(config, fetch_policy_tokenizer(plan.models), info, std::time(nullptr));
    for (const Example& example : examples.train) std::cout << to_line(printed_example(example, "train"));
    for (const Example& example : examples.eval) std::cout << to_line(printed_example(example, "eval"));
}

}  // namespace

int data_command(const std::vector<std::string>& files, const std::vector<std::string>& assignments) {
    Json document = Json::object();
    for (const std::string& assignment : assignments) apply_assignment(document, assignment);
    Json parts = Json::array();
    for (const std::string& file : files) parts.push_back(data_source(file));
    set_value(document, "data.train", parts);
    ResolvedConfig resolved = resolve_config(document);
    // Reading needs neither a model nor rewards.
    std::erase_if(resolved.problems, [&](const Problem& problem) {
        return (problem.key == "policy.model" || problem.key == "rewards") &&
               find_value(document, problem.key) == nullptr;
    });
    if (has_errors(resolved.problems)) throw InputError(resolved.problems);

    const Config config = typed_config(resolved.document);
    if (config.algorithm.spec().is_online()) {
        print_prompt_rows(config.data, find_value(document, "algorithm.name") == nullptr);
    } else if (config.policy.model.empty()) {
        ExampleRows rows(config.data.train, config.data, row_use(config.algorithm));
        rows.each();
        print_example_rows(rows);
    } else {
        print_examples(document);
    }
    return 0;
}

}  // namespace reins
