// Builds every row's prompts as a run would, and checks each against the rewards that apply to it.
#include "control/preflight/data_checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "assets/examples/answer_spans.h"
#include "assets/examples/example_rows.h"
#include "assets/examples/prompts.h"
#include "base/text/utf8.h"
#include "control/preflight/environment_checks.h"
#include "formats/tokenizers/stops.h"
#include "rewards/kinds.h"
#include "rewards/reward_set.h"
#include "schema/config/config_file.h"
#include "schema/records/records.h"

namespace reins {
namespace {

// Accumulated over the training and eval rows.
struct RowFindings {
    int64_t chats = 0;
    int64_t rows = 0;
    int64_t unrewarded = 0;
    std::string unrewarded_example;
    std::set<size_t> used_rewards;
    std::set<std::string>
        chat_shapes;  // each chat's sequence of roles, which is all that a template may refuse
};

// Copies of `columns`, one for each combination of the drawn values that some reward's `when` tests.
std::vector<Json> drawn_variants(const Config& config, const Json& columns) {
    std::vector<Json> variants(1, columns);
    for (const auto& drawn : config.data.draw.items()) {
        if (std::ranges::none_of(config.rewards, [&](const RewardConfig& reward) {
                return reward.when.contains(drawn.key());
            }))
            continue;
        for (const Json& variant : std::exchange(variants, {})) {
            for (const Json& value : drawn.value()) variants.emplace_back(variant)[drawn.key()] = value;
        }
    }
    return variants;
}

Json condition_columns(const Config& config, const Json& columns) {
    Json shown = Json::object();
    for (const RewardConfig& reward : config.rewards) {
        for (const auto& condition : reward.when.items()) {
            const Json* value = find_column(columns, condition.key());
            shown[condition.key()] = value != nullptr ? *value : Json();
        }
    }
    return shown;
}

void keep_for_tests(RewardPrompts& shown, const RewardInput& input) {
    constexpr size_t max_prompts = 3;
    if (shown.first.size() < max_prompts) shown.first.push_back(input);
    if (input.prompt.size() >= shown.longest.prompt.size()) shown.longest = input;
}

void check_against_rewards(Inspection& inspection, RewardInput input, RowFindings& findings) {
    const Config& config = inspection.config;
    std::string shape;
    if (const Json* chat = prompt_chat(input)) {
        for (const Json& message : *chat) shape += message["role"].dump();
    }
    bool is_always_rewarded = true;
    for (Json& columns : drawn_variants(config, input.columns)) {
        input.columns = std::move(columns);
        bool is_rewarded = false;
        for (const auto& [index, text] : inspection.valid_rewards) {
            const RewardConfig& reward = config.rewards[index];
            if (!reward_applies(reward, input.columns)) continue;
            findings.used_rewards.insert(index);
            is_rewarded = is_rewarded || reward.weight != 0;
            with_setting_key(reward.key, [&] { check_reward_input(reward, input); });
            if (text && findings.chat_shapes.insert(reward.key + shape).second) text->encode(input);
            keep_for_tests(inspection.reward_prompts[reward.key], input);
        }
        if (!is_rewarded && findings.unrewarded_example.empty())
            findings.unrewarded_example = condition_columns(config, input.columns).dump();
        is_always_rewarded = is_always_rewarded && is_rewarded;
    }
    findings.unrewarded += is_always_rewarded ? 0 : 1;
}

void inspect_prompt(Inspection& inspection, const PromptMaker& maker, const Prompt& first,
                    RowFindings& findings) {
    const GenerationConfig& generation = inspection.config.generation;
    ++findings.rows;
    findings.chats += first.is_chat ? 1 : 0;
    RewardInput input{first.text, "", first.columns};
    if (generation.second_pass) {
        const std::optional<Prompt> second = maker.second_pass(first, "...");
        if (!second) {
            throw InputError("generation.second_pass.template",
                             fmt::format("The second prompt cannot fit in {} tokens.", maker.limit(1)),
                             "Shorten the template, or the second response.");
        }
        if (generation.scores(1))
            check_against_rewards(inspection, {second->text, "", second->columns}, findings);
        input.columns[kPassPromptColumns[1]] = second->content();
        input.columns[kPassResponseColumns[1]] = "";
    }
    if (generation.scores(0)) check_against_rewards(inspection, std::move(input), findings);
}

void check_prompts(Inspection& inspection, const std::string& split, const DataSource& source,
                   const PromptMaker& maker, RowFindings& findings) {
    const DataConfig& data = inspection.config.data;
    const bool trains = split == "train";
    Workload& workload = inspection.workload;
    Lengths lengths;
    EvalOverlap overlap;
    Preview preview{.limit = maker.limit(0)};
    Lengths untruncated;
    const bool has_environment = inspection.config.environment.has_value();
    EpisodeRows episode_rows;
    const PromptSet set = load_prompts(source, data, maker, [&](const Prompt& prompt) {
        inspect_prompt(inspection, maker, prompt, findings);
        if (has_environment) episode_rows.add(prompt);
        // An environment may lengthen any prompt up to the limit.
        lengths.add(has_environment ? maker.limit(0) : std::ssize(prompt.tokens));
        // reset() makes different tasks from one prompt and different columns.
        const std::string task =
            data.prompts_are_optional ? prompt.text + to_line(prompt.columns) : prompt.text;
        if (!trains) return overlap.add(inspection, task);
        note_trained_prompt(inspection, task);
        workload.text_bytes += static_cast<double>(prompt.text.size());
        workload.column_bytes += static_cast<double>(to_line(prompt.columns).size());
        if (!prompt.truncated) untruncated.add(std::ssize(prompt.tokens));
        if (preview.rows.size() < Preview::kRows)
            preview.rows.push_back({prompt.text, std::ssize(prompt.tokens)});
    });
    report_notes(inspection, "data." + split, set.notes);
    const int64_t skipped = set.empty_rows.size() + set.long_rows.size();
    const int64_t rows = static_cast<int64_t>(set.usable) + skipped;
    const auto level = set.usable == 0 ? Problem::Level::Error : kWarning;
    const auto report_skipped = [&](const std::string& key, const RowList& lines, const std::string& outcome,
                                    const std::string& fix, const Json& suggested = {}) {
        if (lines.empty()) return;
        inspection.report(with_fix({key,
                                    fmt::format("{} of {} prompts in {} are {} ({}).", lines.size(), rows,
                                                source.name(), outcome, lines.locations()),
                                    fix, level},
                                   suggested));
    };
    report_skipped("data." + split, set.empty_rows, "empty, and are skipped", "Fill them in or remove them.");
    const bool by_context = maker.limit(0) < data.max_prompt_tokens;
    const std::string key = by_context ? "generation.max_new_tokens" : "data.max_prompt_tokens";
    const std::string fix =
        by_context ? fmt::format("Prompt and response must fit the model's {} tokens: lower this",
                                 maker.limit(0) + inspection.config.generation.max_new_tokens)
                   : "Raise this";
    const int64_t longest = set.long_lengths.empty() ? 0 : set.long_lengths.rbegin()->first;
    const bool fits_context =
        longest + inspection.config.generation.max_new_tokens <= inspection.policy->info.max_positions;
    const Json suggested = fits_context ? Json{{"data.max_prompt_tokens", longest}} : Json();
    report_skipped(
        key, set.long_rows, fmt::format("longer than {} tokens, and are skipped", maker.limit(0)),
        fix + (data.truncate_long ? ", since the templates and system prompt leave no space for them."
                                  : ", or truncate the prompts with data.too_long or data.first_tokens.max."),
        suggested);
    report_skipped(key, set.truncated_rows,
                   fmt::format("longer than {} tokens, and are truncated from the start", maker.limit(0)),
                   fix + " to keep them whole.", suggested);

    const std::vector<Prompt> started = try_environment(inspection, episode_rows);
    const int64_t added = check_episode_prompts(inspection, source, episode_rows, started, maker.limit(0));
    if (!started.empty()) {
        preview.rows.clear();
        for (const Prompt& prompt : started) preview.rows.push_back({prompt.text, std::ssize(prompt.tokens)});
        untruncated = {};
        for (const auto& [length, times] : episode_rows.lengths()) untruncated.add(length + added, times);
    }

    record_data(inspection, split, source, rows, skipped);
    if (!trains) {
        const int samples_per_prompt = inspection.config.eval_samples_per_prompt;
        workload.eval_rollouts.push_back({lengths.count() * samples_per_prompt, samples_per_prompt, lengths,
                                          generated_tokens(inspection.config.generation)});
        return overlap.report(inspection);
    }
    check_skipped_rows(inspection, rows, skipped, set.long_rows.size());
    check_excluded_rows(inspection, static_cast<int64_t>(set.usable), static_cast<int64_t>(set.excluded));
    workload.rows = std::move(lengths);
    for (const auto& [length, times] : set.long_lengths) untruncated.add(length, times);
    preview.lengths = untruncated.histogram();
    preview.row_count = rows;
    preview.truncated = set.truncated_rows.size();
    preview.skipped = skipped;
    inspection.preview = std::move(preview);
}

void report_findings(Inspection& inspection, const PromptMaker& maker, const RowFindings& findings) {
    const Config& config = inspection.config;
    if (findings.rows == 0 || inspection.is_refused("data.") || inspection.is_refused("rewards") ||
        inspection.is_refused("generation."))
        return;
    if (const auto& chat_template = maker.chat_template(); chat_template && findings.chats > 0)
        check_chat_settings(inspection, *chat_template, inspection.policy.value());
    for (const auto& entry : inspection.valid_rewards) {
        const RewardConfig& reward = config.rewards[entry.first];
        if (findings.used_rewards.contains(entry.first)) continue;
        inspection.report({reward.key + ".when",
                           fmt::format("No prompt has the columns {}.", reward.when.dump()),
                           "Check the names and values against the data."});
    }
    const bool has_weights =
        std::ranges::any_of(config.rewards, [](const RewardConfig& reward) { return reward.weight != 0; });
    if (findings.unrewarded > 0 && has_weights) {
        inspection.report({"rewards",
                           fmt::format("No reward with a weight applies to columns such as {}, which {} "
                                       "prompts have or can draw. Their samples give no learning signal.",
                                       findings.unrewarded_example, findings.unrewarded),
                           "Widen a reward's `when`.", kWarning});
    }
}

bool check_response_limit(Inspection& inspection, int context) {
    const GenerationConfig& generation = inspection.config.generation;
    if (std::max(generation.max_response_tokens(0), generation.max_response_tokens(1)) < context) return true;
    inspection.report(
        {generation.max_new_tokens >= context ? "generation.max_new_tokens"
                                              : "generation.second_pass.max_new_tokens",
         fmt::format("The model's context length is {} tokens, which leaves no room for a prompt.", context),
         fmt::format("Set it well below {}.", context)});
    return false;
}

// A base model does not list the end-of-turn token among its EOS tokens.
void stop_at_end_of_turn(Inspection& inspection, const ChatTemplate& chat_template,
                         const InspectedModel& policy) {
    const Config& config = inspection.config;
    try {
        const Tokens stops =
            stop_token_set(policy.info.eos_token_ids, policy.tokenizer, config.generation.stop_tokens);
        const std::optional<TokenId> token =
            answer_ending(chat_template, config.data.chat.arguments, policy.tokenizer, stops).token;
        if (token) add_stop_token(inspection, *token);
    } catch (const InputError&) {
        return;  // a template that is only used for prompts need not render answers
    }
}

void check_prompt_files(Inspection& inspection, bool can_build) {
    const DataConfig& data = inspection.config.data;
    std::optional<PromptMaker> maker;
    const std::optional<ModelSize>& size = inspection.workload.policy;
    if (const auto& policy = inspection.policy;
        size && check_response_limit(inspection, size->info.max_positions) && policy && can_build) {
        maker.emplace(inspection.config, policy->tokenizer_folder, policy->tokenizer,
                      policy->info.max_positions);
        check_tool_template(inspection, *maker);
    }
    RowFindings findings;
    const auto check_file = [&](const std::string& split, const DataSource& source) {
        if (source.empty()) return;
        inspection.attempt("data." + split, [&] {
            if (maker) return check_prompts(inspection, split, source, *maker, findings);
            ExampleRows(source, data, RowUse::Prompts).each();
        });
    };
    check_file("train", data.train);
    check_file("eval", data.eval.value_or(DataSource()));
    if (maker) report_findings(inspection, *maker, findings);

    if (Json& files = inspection.plan.data;
        !data.train.empty() && files.size() == 2 && files["train"]["sha256"] == files["eval"]["sha256"]) {
        inspection.report({"data.eval",
                           "These are the training prompts, so the evaluation shows nothing new.",
                           "Use different prompts.", kWarning});
    }
}

}  // namespace

void report_notes(Inspection& inspection, const std::string& key, const std::vector<Problem>& notes) {
    for (Problem note : notes) {
        if (note.key.empty()) note.key = key;
        inspection.report(std::move(note));
    }
}

void record_data(Inspection& inspection, const std::string& split, const DataSource& source, int64_t rows,
                 int64_t skipped) {
    inspection.plan.data[split] = {
        {"file", source.name()}, {"sha256", sha256_of_data(source)}, {"rows", rows}, {"left_out", skipped}};
}

void check_skipped_rows(Inspection& inspection, int64_t rows, int64_t skipped, int64_t too_long,
                        int64_t intended) {
    const DataConfig& data = inspection.config.data;
    const int64_t unintended = skipped - intended - (data.skip_long ? too_long : 0);
    // One extra row is allowed, so that a tiny file may have a bad one. If no row is left, another error
    // reports that.
    if (static_cast<double>(unintended) <= 1 + data.max_left_out * static_cast<double>(rows) ||
        skipped == rows)
        return;
    const bool for_length = !data.skip_long && !data.truncate_long && 2 * too_long > unintended;
    inspection.report(
        {for_length ? "data.too_long" : "data.max_left_out",
         fmt::format("The run would skip {} of its {} rows, and data.max_left_out allows {:g}%.", skipped,
                     rows, 100 * data.max_left_out),
         for_length ? "Raise the length limit, or set this to cut, or to skip to train without the long rows."
                    : "Fix the rows that the warnings name, or raise this to train without them."});
}

void note_trained_prompt(Inspection& inspection, const std::string& prompt) {
    if (inspection.config.evaluates())
        inspection.trained_prompts->push_back(std::hash<std::string>()(prompt));
}

void EvalOverlap::add(const Inspection& inspection, const std::string& prompt) {
    std::deque<size_t>& trained = *inspection.trained_prompts;
    if (prompts_++ == 0) std::sort(trained.begin(), trained.end());
    if (std::binary_search(trained.begin(), trained.end(), std::hash<std::string>()(prompt)) &&
        trained_++ == 0)
        first_ = prompt;
}

void EvalOverlap::report(Inspection& inspection) const {
    const Json& files = inspection.plan.data;
    if (trained_ == 0 || (files.contains("train") && files["train"]["sha256"] == files["eval"]["sha256"]))
        return;
    constexpr size_t max_bytes = 80;
    const std::string shown =
        first_.size() > max_bytes ? "..." + first_.substr(first_.size() - max_bytes) : first_;
    inspection.report(
        {"data.eval",
         fmt::format(
             "{} of {} prompts in {} are also trained on, which inflates the eval metrics. The first is {}.",
             trained_, prompts_, files["eval"]["file"].get<std::string>(), Json(repair_utf8(shown)).dump()),
         "Remove them from one of the files.", kWarning});
}

void add_stop_token(Inspection& inspection, TokenId token) {
    const InspectedModel& policy = inspection.policy.value();
    std::vector<std::string>& stop_tokens = inspection.config.generation.stop_tokens;
    if (std::ranges::count(stop_token_set(policy.info.eos_token_ids, policy.tokenizer, stop_tokens), token) >
        0)
        return;
    stop_tokens.push_back(policy.tokenizer.decode(Tokens{token}, false));
    set_value(inspection.plan.config, inspection.set_prefix + "generation.stop_tokens", stop_tokens);
}

void check_chat_settings(Inspection& inspection, const ChatTemplate& chat_template,
                         const InspectedModel& policy) {
    stop_at_end_of_turn(inspection, chat_template, policy);
    for (const auto& argument : inspection.config.data.chat.arguments.items()) {
        if (chat_template.reads(argument.key())) continue;
        inspection.report({"data.chat.arguments",
                           fmt::format("The chat template never reads \"{}\".", argument.key()),
                           "Check its spelling, or remove it.", kWarning});
    }
}

void read_own_chat_template(Inspection& inspection) {
    std::optional<std::string>& own = inspection.config.data.chat.custom_template;
    if (!own || own->find('{') != std::string::npos) return;
    const std::string file = *std::exchange(own, std::nullopt);
    const std::string text = read_file(file);
    if (text.find('{') == std::string::npos || repair_utf8(text) != text) {
        throw InputError("", file + " holds no Jinja template in UTF-8.",
                         "Use a file such as a model's chat_template.jinja.");
    }
    own = text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
    inspection.plan.config["data"]["chat"]["template"] = *own;
    inspection.plan.inlined_files.push_back(file);
}

void check_data(Inspection& inspection) {
    const Config& config = inspection.config;
    const DataConfig& data = config.data;
    inspection.attempt("data.chat.template", [&] { read_own_chat_template(inspection); });
    const bool can_build = !inspection.is_refused("data.chat") && !inspection.is_refused("data.draw") &&
                           !inspection.is_refused("data.template") &&
                           !inspection.is_refused("generation.second_pass");
    if (config.algorithm.spec().is_offline() && config.rewards.empty()) {
        check_examples(inspection, can_build);
    } else {
        check_prompt_files(inspection, can_build);
    }
    const auto is_plain = [&](const DataSource& source) {
        return std::ranges::all_of(source.parts,
                                   [&](const std::string& part) { return is_plain_text(part, data); });
    };
    if (data.prompt_column && !data.train.empty() && is_plain(data.train) &&
        is_plain(data.eval.value_or(data.train))) {
        inspection.report({"data.prompt_column",
                           "A text file has no columns, so each whole line is a prompt.",
                           "Remove this setting, or set data.format to the file's table format.", kWarning});
    }
}

}  // namespace reins
