// Makes every example as an offline run would, and tells of the rows that it would leave out or cut.
#include <fmt/format.h>

#include <algorithm>

#include "assets/examples/example_rows.h"
#include "assets/examples/examples.h"
#include "control/preflight/data_checks.h"

namespace reins {
namespace {

// The key and fix for rows that do not fit. The message is left to the caller.
Problem length_problem(const DataConfig& data, int limit, bool is_left_out) {
    const char* more = limit < data.max_tokens ? "Choose a model that reads more tokens" : "Raise this";
    const char* rest = !is_left_out    ? " to keep them whole."
                       : data.cut_long ? ": cutting their prompts does not make enough room."
                                       : ", or set data.too_long to cut.";
    return {"data.max_tokens", "", std::string(more) + rest};
}

Problem left_out_problem(Unusable why, const std::string& key, const DataConfig& data, int limit) {
    Problem problem = length_problem(data, limit, why == Unusable::TooLong);
    switch (why) {
        case Unusable::TooLong:
            problem.message = fmt::format("are longer than {} tokens", limit);
            break;
        case Unusable::SameOnceCut:
            problem.message =
                fmt::format("have the same chosen and rejected text once cut to {} tokens", limit);
            break;
        case Unusable::Same:
            return {key, "have the same chosen and rejected response", "Mend or remove them."};
        case Unusable::Empty:
            return {key, "have an empty response or text", "Fill them in or remove them."};
        case Unusable::EmptyPrompt:
            return {key, "have an empty prompt", "Fill them in or remove them."};
        case Unusable::Undesired:
            return {key, R"(have "label": false or 0, which marks a bad completion)",
                    "Remove them, or list that column in data.extra_columns."};
        case Unusable::NoAnswer:
            return {key, "have no turn of the assistant",
                    R"(Give them a message with the role "assistant".)"};
        case Unusable::NoPrompt:
            return {key, "have no prompt before the assistant's answer, or none that both chats share",
                    "Mend or remove them."};
    }
    return problem;
}

void report_rows(Inspection& inspection, const std::string& split, const ExampleReport& report, int limit) {
    const DataConfig& data = inspection.config.data;
    int64_t left_out = 0;
    for (const auto& entry : report.left_out) left_out += entry.second.size();
    const auto tell = [&](const RowList& rows, Problem problem, const char* fate) {
        if (rows.empty()) return;
        problem.message = fmt::format("{} of {} rows in {} {}{} ({}).", rows.size(), report.rows,
                                      report.source.name(), problem.message, fate, rows.places());
        problem.level = left_out == report.rows ? Problem::Level::Error : kWarning;
        inspection.report(std::move(problem));
    };
    for (const auto& [why, rows] : report.left_out)
        tell(rows, left_out_problem(why, "data." + split, data, limit), ", and are left out");
    Problem cut = length_problem(data, limit, false);
    cut.message = fmt::format("are longer than {} tokens", limit);
    tell(report.cut, std::move(cut), ", and lose text from their start");
    tell(report.trained_on,
         {"data.eval", "have a prompt that is also trained on",
          "Remove them from one file, or use data.holdout."},
         ", so they are not truly held out");
    report_notes(inspection, "data." + split, report.notes);
    record_data(inspection, split, report.source, report.rows, left_out);
    const auto count = [&](Unusable why) {
        return report.left_out.contains(why) ? report.left_out.at(why).size() : 0;
    };
    if (split == "train")
        check_left_out(inspection, report.rows, left_out, count(Unusable::TooLong),
                       count(Unusable::Undesired));
}

void check_example_templates(Inspection& inspection, const ExampleSurvey& survey,
                             const InspectedModel& model) {
    const auto has_chats = [](const std::optional<ExampleReport>& report) {
        return report && report->chats > 0;
    };
    if (inspection.config.algorithm.trains_reward_model() ||
        (!has_chats(survey.train) && !has_chats(survey.eval)))
        return;
    const std::optional<std::string>& own = inspection.config.data.chat.own_template;
    if (const auto chat_template =
            own ? ChatTemplate(*own, model.tokenizer_folder) : ChatTemplate::of_model(model.tokenizer_folder))
        check_chat_settings(inspection, *chat_template, model);
}

int64_t longest_text(const Example& example) {
    int64_t longest = 0;
    for (const ExampleText& text : example.texts) longest = std::max(longest, std::ssize(text.tokens));
    return longest;
}

// A plain text stands for itself.
const std::string& asked_in(const Example& example) {
    return example.prompt.empty() ? example.texts.front().response : example.prompt;
}

void measure_training(Inspection& inspection, const Examples& examples) {
    Workload& workload = inspection.workload;
    for (const Example& example : examples.train) {
        int64_t tokens = 0;
        for (const ExampleText& text : example.texts) {
            tokens += std::ssize(text.tokens);
            workload.learned_tokens += static_cast<double>(std::ranges::count(text.learned, true));
            workload.text_bytes += static_cast<double>(example.prompt.size() + text.response.size());
        }
        workload.rows.add(tokens);
        workload.column_bytes += static_cast<double>(to_line(example.columns).size());
        if (!inspection.config.eval_sets.empty()) note_trained_prompt(inspection, asked_in(example));
    }
}

void measure_held_out(Inspection& inspection, const ExampleSurvey& survey) {
    const Config& config = inspection.config;
    Workload::Rollout rollout{.samples_per_prompt = config.eval_samples_per_prompt,
                              .response = generated_tokens(config.generation)};
    Overlap overlap;
    for (const Example& example : survey.examples.held_out) {
        ++inspection.workload.held_out_examples;
        overlap.add(inspection, asked_in(example));
        if (example.prompt_tokens.empty() ||
            rollout.samples >= config.eval_generations * rollout.samples_per_prompt)
            continue;
        rollout.samples += rollout.samples_per_prompt;
        rollout.prompts.add(std::ssize(example.prompt_tokens));
    }
    if (rollout.samples > 0) inspection.workload.held_out.push_back(std::move(rollout));
    // Beside the training file, the survey itself has found the rows.
    if (survey.eval && !survey.train) overlap.report(inspection);
}

Lengths example_lengths(const ExampleSurvey& survey, bool with_held_out) {
    Lengths lengths;
    for (const Example& example : survey.examples.train) lengths.add(longest_text(example));
    if (!with_held_out) return lengths;
    for (const Example& example : survey.examples.held_out) lengths.add(longest_text(example));
    return lengths;
}

Preview preview_examples(const Config& config, const InspectedModel& model, const ExampleSurvey& survey) {
    const ExampleReport& report = survey.train.value();
    Preview preview{.row_count = report.rows, .limit = survey.limit, .cut = report.cut.size()};
    for (const auto& entry : report.left_out) preview.left_out += entry.second.size();
    for (const Example& example : survey.examples.train) {
        if (preview.rows.size() == Preview::kRows) break;
        preview.rows.push_back({example.prompt, longest_text(example)});
        for (const ExampleText& text : example.texts) preview.rows.back().responses.push_back(text.response);
    }
    if (preview.cut == 0 && !report.left_out.contains(Unusable::TooLong) &&
        !report.left_out.contains(Unusable::SameOnceCut)) {
        preview.uncut = example_lengths(survey, !survey.eval);
        return preview;
    }
    // Only making them again with no limit tells how long the long ones are.
    Config unlimited = config;
    unlimited.data.max_tokens = INT32_MAX;
    unlimited.data.eval.reset();
    ModelInfo endless = model.info;
    endless.context = INT32_MAX;
    preview.uncut = example_lengths(
        survey_examples(unlimited, model.tokenizer_folder, endless, std::time(nullptr)), true);
    return preview;
}

void check_made_examples(Inspection& inspection, const InspectedModel& model) {
    const Config& config = inspection.config;
    const ExampleSurvey survey =
        survey_examples(config, model.tokenizer_folder, model.info, std::time(nullptr));
    if (survey.train) report_rows(inspection, "train", *survey.train, survey.limit);
    if (survey.eval) report_rows(inspection, "eval", *survey.eval, survey.limit);
    const Examples& examples = survey.examples;
    if (survey.train && config.data.holdout > 0 && examples.train.empty() != examples.held_out.empty()) {
        inspection.report(
            {"data.holdout",
             fmt::format("No usable row is left {}.", examples.train.empty() ? "to train on" : "to hold out"),
             examples.train.empty() ? "Lower this, or add rows." : "Raise this, or add rows."});
    }
    measure_training(inspection, examples);
    measure_held_out(inspection, survey);
    if (survey.train && inspection.options.explains)
        inspection.preview = preview_examples(config, model, survey);
    check_example_templates(inspection, survey, model);
}

}  // namespace

void check_examples(Inspection& inspection, bool can_build) {
    if (const auto& model = inspection.policy; model && can_build)
        return inspection.attempt("policy.model", [&] { check_made_examples(inspection, *model); });
    const Config& config = inspection.config;
    const auto read = [&](const std::string& key, const DataSource& source) {
        if (source.empty()) return;
        inspection.attempt(key, [&] { ExampleRows(source, config.data, row_use(config.algorithm)).each(); });
    };
    read("data.train", config.data.train);
    read("data.eval", config.data.eval.value_or(DataSource()));
}

}  // namespace reins
