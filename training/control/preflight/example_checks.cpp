// Builds every example as an offline run would, and reports the rows that it would skip or truncate.
#include <fmt/format.h>

#include <algorithm>

#include "assets/examples/example_rows.h"
#include "assets/examples/examples.h"
#include "control/preflight/data_checks.h"

namespace reins {
namespace {

// The key and fix for rows that do not fit. The message is left to the caller.
Problem length_problem(const DataConfig& data, int limit, bool is_skipped) {
    const char* more = limit < data.max_tokens ? "Choose a model with a longer context" : "Raise this";
    const char* rest = !is_skipped          ? " to keep them whole."
                       : data.truncate_long ? ": truncating their prompts is not enough."
                                            : ", or set data.too_long to cut.";
    return {"data.max_tokens", "", std::string(more) + rest};
}

Problem skipped_rows_problem(SkipReason why, const std::string& key, const DataConfig& data, int limit) {
    Problem problem = length_problem(data, limit, why == SkipReason::TooLong);
    switch (why) {
        case SkipReason::TooLong:
            problem.message = fmt::format("are longer than {} tokens", limit);
            break;
        case SkipReason::SameAfterTruncation:
            problem.message =
                fmt::format("have the same chosen and rejected text once truncated to {} tokens", limit);
            break;
        case SkipReason::Same:
            return {key, "have the same chosen and rejected response", "Fix or remove them."};
        case SkipReason::Empty:
            return {key, "have an empty response or text", "Fill them in or remove them."};
        case SkipReason::EmptyPrompt:
            return {key, "have an empty prompt", "Fill them in or remove them."};
        case SkipReason::Undesired:
            return {key, R"(have "label": false or 0, which marks a bad completion)",
                    "Remove them, or list that column in data.extra_columns."};
        case SkipReason::NoAnswer:
            return {key, "have no assistant turn", R"(Add a message with the role "assistant".)"};
        case SkipReason::NoPrompt:
            return {key, "have no prompt before the assistant's answer, or none that both chats share",
                    "Fix or remove them."};
    }
    return problem;
}

void report_rows(Inspection& inspection, const std::string& split, const ExampleReport& report, int limit) {
    const DataConfig& data = inspection.config.data;
    int64_t skipped = 0;
    for (const auto& entry : report.skipped) skipped += entry.second.size();
    const auto report_list = [&](const RowList& rows, Problem problem, const char* outcome) {
        if (rows.empty()) return;
        problem.message = fmt::format("{} of {} rows in {} {}{} ({}).", rows.size(), report.rows,
                                      report.source.name(), problem.message, outcome, rows.locations());
        problem.level = skipped == report.rows ? Problem::Level::Error : kWarning;
        inspection.report(std::move(problem));
    };
    for (const auto& [why, rows] : report.skipped)
        report_list(rows, skipped_rows_problem(why, "data." + split, data, limit), ", and are skipped");
    Problem truncation = length_problem(data, limit, false);
    truncation.message = fmt::format("are longer than {} tokens", limit);
    report_list(report.truncated, std::move(truncation), ", and are truncated from the start");
    report_list(report.leaked,
                {"data.eval", "have a prompt that is also trained on",
                 "Remove them from one file, or use data.holdout."},
                ", which inflates the eval metrics");
    report_notes(inspection, "data." + split, report.notes);
    record_data(inspection, split, report.source, report.rows, skipped);
    const auto count = [&](SkipReason why) {
        return report.skipped.contains(why) ? report.skipped.at(why).size() : 0;
    };
    if (split == "train")
        check_skipped_rows(inspection, report.rows, skipped, count(SkipReason::TooLong),
                           count(SkipReason::Undesired));
}

void check_example_templates(Inspection& inspection, const ExampleScan& survey, const InspectedModel& model) {
    const auto has_chats = [](const std::optional<ExampleReport>& report) {
        return report && report->chats > 0;
    };
    if (inspection.config.algorithm.spec().trains_reward_model ||
        (!has_chats(survey.train) && !has_chats(survey.eval)))
        return;
    const std::optional<std::string>& own = inspection.config.data.chat.custom_template;
    if (const auto chat_template =
            own ? ChatTemplate(*own, model.tokenizer_folder) : ChatTemplate::of_model(model.tokenizer_folder))
        check_chat_settings(inspection, *chat_template, model);
}

int64_t longest_text(const Example& example) {
    int64_t longest = 0;
    for (const ExampleText& text : example.texts) longest = std::max(longest, text.trajectory.length());
    return longest;
}

// A plain-text example has no prompt, so its text is used.
const std::string& prompt_or_text(const Example& example) {
    return example.prompt.empty() ? example.texts.front().response : example.prompt;
}

void measure_training(Inspection& inspection, const Examples& examples) {
    Workload& workload = inspection.workload;
    for (const Example& example : examples.train) {
        int64_t tokens = 0;
        for (const ExampleText& text : example.texts) {
            tokens += text.trajectory.length();
            workload.learned_tokens += static_cast<double>(text.trajectory.loss_tokens());
            workload.text_bytes += static_cast<double>(example.prompt.size() + text.response.size());
        }
        workload.rows.add(tokens);
        workload.column_bytes += static_cast<double>(to_line(example.columns).size());
        if (!inspection.config.eval_sets.empty()) note_trained_prompt(inspection, prompt_or_text(example));
    }
}

void measure_eval(Inspection& inspection, const ExampleScan& survey) {
    const Config& config = inspection.config;
    Workload::Rollout rollout{.samples_per_prompt = config.eval_samples_per_prompt,
                              .response = generated_tokens(config.generation)};
    EvalOverlap overlap;
    for (const Example& example : survey.examples.eval) {
        ++inspection.workload.eval_examples;
        overlap.add(inspection, prompt_or_text(example));
        if (example.prompt_tokens.empty() ||
            rollout.samples >= config.eval_generations * rollout.samples_per_prompt)
            continue;
        rollout.samples += rollout.samples_per_prompt;
        rollout.prompts.add(std::ssize(example.prompt_tokens));
    }
    if (rollout.samples > 0) inspection.workload.eval_rollouts.push_back(std::move(rollout));
    // With a training file, the survey has already found the overlapping rows.
    if (survey.eval && !survey.train) overlap.report(inspection);
}

Lengths example_lengths(const ExampleScan& survey, bool with_eval) {
    Lengths lengths;
    for (const Example& example : survey.examples.train) lengths.add(longest_text(example));
    if (!with_eval) return lengths;
    for (const Example& example : survey.examples.eval) lengths.add(longest_text(example));
    return lengths;
}

Preview preview_examples(const Config& config, const InspectedModel& model, const ExampleScan& survey) {
    const ExampleReport& report = survey.train.value();
    Preview preview{.row_count = report.rows, .limit = survey.limit, .truncated = report.truncated.size()};
    for (const auto& entry : report.skipped) preview.skipped += entry.second.size();
    for (const Example& example : survey.examples.train) {
        if (preview.rows.size() == Preview::kRows) break;
        preview.rows.push_back({example.prompt, longest_text(example)});
        for (const ExampleText& text : example.texts) preview.rows.back().responses.push_back(text.response);
    }
    if (preview.truncated == 0 && !report.skipped.contains(SkipReason::TooLong) &&
        !report.skipped.contains(SkipReason::SameAfterTruncation)) {
        preview.lengths = example_lengths(survey, !survey.eval).histogram();
        return preview;
    }
    // The untruncated lengths are only known by building the examples again with no limit.
    Config unlimited = config;
    unlimited.data.max_tokens = INT32_MAX;
    unlimited.data.eval.reset();
    ModelInfo unlimited_model = model.info;
    unlimited_model.max_positions = INT32_MAX;
    preview.lengths =
        example_lengths(scan_examples(unlimited, model.tokenizer_folder, unlimited_model, std::time(nullptr)),
                        true)
            .histogram();
    return preview;
}

void check_built_examples(Inspection& inspection, const InspectedModel& model) {
    const Config& config = inspection.config;
    const ExampleScan survey = scan_examples(config, model.tokenizer_folder, model.info, std::time(nullptr));
    if (survey.train) report_rows(inspection, "train", *survey.train, survey.limit);
    if (survey.eval) report_rows(inspection, "eval", *survey.eval, survey.limit);
    const Examples& examples = survey.examples;
    if (survey.train && config.data.holdout > 0 && examples.train.empty() != examples.eval.empty()) {
        inspection.report(
            {"data.holdout",
             fmt::format("No usable row is left {}.", examples.train.empty() ? "to train on" : "to hold out"),
             examples.train.empty() ? "Lower this, or add rows." : "Raise this, or add rows."});
    }
    const auto is_excluded = [&](const Example& example) {
        return std::ranges::binary_search(config.data.exclude_rows, example.index);
    };
    if (survey.train)
        check_excluded_rows(inspection, std::ssize(examples.train),
                            std::ranges::count_if(examples.train, is_excluded));
    measure_training(inspection, examples);
    measure_eval(inspection, survey);
    if (survey.train && inspection.options.explains)
        inspection.preview = preview_examples(config, model, survey);
    check_example_templates(inspection, survey, model);
}

}  // namespace

void check_examples(Inspection& inspection, bool can_build) {
    if (const auto& model = inspection.policy; model && can_build)
        return inspection.attempt("policy.model", [&] { check_built_examples(inspection, *model); });
    const Config& config = inspection.config;
    const auto read = [&](const std::string& key, const DataSource& source) {
        if (source.empty()) return;
        inspection.attempt(key, [&] { ExampleRows(source, config.data, row_use(config.algorithm)).each(); });
    };
    read("data.train", config.data.train);
    read("data.eval", config.data.eval.value_or(DataSource()));
}

}  // namespace reins
