#include "analysis/prompts/ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "analysis/index/record_reader.h"
#include "analysis/prompts/prompt_history.h"
#include "analysis/prompts/solved_rule.h"
#include "analysis/samples/recorded_totals.h"
#include "base/problem.h"
#include "formats/text/truncation.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/run/weight_changes.h"
#include "schema/settings/settings.h"

namespace reins::index {
namespace {

// NaN for a prompt without one, which then goes last.
double ledger_sort_key(LedgerSort sort, int64_t id, PromptClass prompt_class,
                       std::span<const Visit> history) {
    if (sort == LedgerSort::Row) return static_cast<double>(id);
    if (sort == LedgerSort::Class) return static_cast<double>(prompt_class);
    if (sort == LedgerSort::Visits) return static_cast<double>(history.size());
    if (history.empty()) return NAN;
    if (sort == LedgerSort::Change) return history.back().mean - history.front().mean;
    if (sort != LedgerSort::Solved)
        return (sort == LedgerSort::First ? history.front() : history.back()).mean;
    const Visit all = merged_visits(history);
    return static_cast<double>(all.solved) / static_cast<double>(all.samples);
}

// A plain text that SFT trains on has no prompt.
std::string ledger_text(const std::string& line, int64_t max_chars) {
    std::string text = prompt_gist(line);
    if (text.empty()) text = string_field(record_without_tokens(line), "response").value_or("");
    if (max_chars > 0) truncate_characters(text, max_chars);
    return text;
}

}  // namespace

Ledger::RunSettings Ledger::read_settings(const RunFolder& run) {
    const Json manifest = read_json_file(run.manifest());
    const Config config = typed_config(resolve_config(read_json_file(run.config())).document);
    const Json* since = find_value(manifest, "data.train.since_step");
    RunSettings settings{.has_rows = field_of(manifest, "watched").is_null(),
                         .since_step = since != nullptr && since->is_number_integer() ? since->get<int>() : 0,
                         .excluded = config.data.exclude_rows};
    if (Json(config.eval_pass_reward) != find_setting("eval.pass_reward")->default_value)
        settings.pass_reward = config.eval_pass_reward;
    for (const RewardConfig& reward : config.rewards) settings.weights[reward.name] = reward.weight;
    if (!weight_changes(run).empty()) settings.reweighted = config.rewards;
    return settings;
}

void Ledger::follow() {
    const Catalog& catalog = index_.catalog();
    if (catalog.generation() == samples_.generation && catalog.size() == samples_.seen) return;
    // A resume may have changed them.
    RunSettings settings = read_settings(RunFolder(index_.samples_file().parent_path()));
    if (catalog.generation() != samples_.generation || settings.since_step != settings_.since_step)
        samples_ = {.generation = catalog.generation()};
    if (settings.weights != settings_.weights) samples_.values.erase("");
    settings_ = std::move(settings);
    for (; samples_.seen < catalog.size(); ++samples_.seen) {
        const Entry& entry = catalog[samples_.seen];
        if (entry.is_eval || entry.kind == SampleKind::Rejected) continue;
        if (settings_.since_step > 0 && entry.step <= settings_.since_step) continue;
        if (entry.pass > 0 && !std::isnan(entry.reward)) samples_.last_scored_pass = entry.pass;
        const auto count = static_cast<uint32_t>(samples_.prompts.size());
        const auto [found, is_new] = samples_.by_key.try_emplace(
            settings_.has_rows ? static_cast<uint64_t>(entry.row) : entry.prompt_key, count);
        if (is_new) samples_.prompts.push_back({settings_.has_rows ? entry.row : int64_t{count}});
        samples_.prompts[found->second].samples.push_back(static_cast<uint32_t>(samples_.numbers.size()));
        samples_.owners.push_back(found->second);
        samples_.numbers.push_back(samples_.seen);
    }
}

const std::vector<double>& Ledger::values_of(const std::string& reward) {
    const Catalog& catalog = index_.catalog();
    std::vector<double>& values = samples_.values[reward];
    const auto missing = std::span(samples_.numbers).subspan(values.size());
    if (reward.empty()) {
        // Totals are compared under the current weights, or a higher weight would look like learning.
        const auto totals =
            settings_.reweighted.empty() || missing.empty()
                ? std::vector<std::optional<double>>(missing.size())
                : recorded_totals(index_, {missing.begin(), missing.end()}, settings_.reweighted);
        for (size_t i = 0; i < missing.size(); ++i)
            values.push_back(totals[i].value_or(measure_value(catalog[missing[i]], catalog.measure())));
    } else {
        index_.visit_texts(missing, {reward_block(reward)},
                           [&](SampleNumber /*sample*/, std::span<const std::string_view> cells) {
                               values.push_back(cell_number(cells.front()));
                           });
    }
    return values;
}

// Of several rewards, the pass/fail one that is passed least often: correctness rather than format.
std::string Ledger::default_reward() {
    const std::vector<std::string>& names = index_.catalog().summary().rewards;
    if (names.size() < 2 || settings_.pass_reward) return "";
    std::pair<double, std::string> hardest(1, "");
    for (const std::string& name : names) {
        if (settings_.weights.contains(name) && settings_.weights.at(name) <= 0) continue;
        if (const std::optional<double> rate = pass_rate(values_of(name)); rate && *rate < hardest.first)
            hardest = {*rate, name};
    }
    return hardest.second;
}

SolvedRule Ledger::resolve(const SolvedChoice& choice) {
    const Catalog& catalog = index_.catalog();
    SolvedRule rule{.measure = catalog.measure(), .reward = choice.reward.value_or("")};
    const bool has_rewards = rule.measure == Measure::Reward;
    if (!choice.reward && has_rewards) rule.reward = default_reward();
    std::vector<std::string> names = has_rewards ? catalog.summary().rewards : std::vector<std::string>();
    if (!rule.reward.empty() && std::ranges::count(names, rule.reward) == 0) {
        names.emplace_back("total");
        if (rule.reward != "total" && catalog.size() > 0) {
            throw InputError("reward", fmt::format("No training sample has the reward \"{}\".", rule.reward),
                             suggest_choices(rule.reward, names));
        }
        rule.reward.clear();
    }
    if (choice.threshold) {
        rule.threshold = *choice.threshold;
    } else if (has_rewards && rule.reward.empty() && settings_.pass_reward) {
        rule.threshold = *settings_.pass_reward;
        rule.origin = "eval.pass_reward";
    } else {
        choose_threshold(rule, values_of(rule.reward));
    }
    return rule;
}

// With a second pass that is scored, only that final answer counts.
void Ledger::fill_history(std::vector<Visit>& history, const Prompt& prompt, const SolvedRule& rule) {
    const std::vector<double>& values = values_of(rule.reward);
    history.clear();
    for (const uint32_t position : prompt.samples) {
        const Entry& entry = index_.catalog()[samples_.numbers[position]];
        const double value = values[position];
        if (entry.pass == samples_.last_scored_pass && !std::isnan(value))
            add_to_history(history, entry.step, value, rule.is_met_by(value));
    }
}

std::vector<bool> Ledger::prompts_with(const std::string& text) {
    std::vector<bool> has_text(samples_.prompts.size(), text.empty());
    if (text.empty()) return has_text;
    const char* field = index_.catalog().measure() == Measure::Loss ? "all" : "prompt";
    const SampleNumbers& numbers = samples_.numbers;
    for (const SampleNumber sample : selector_.select(filter_from_json({{"search", text}, {"in", field}}))) {
        if (const auto found = std::ranges::lower_bound(numbers, sample);
            found != numbers.end() && *found == sample)
            has_text[samples_.owners[found - numbers.begin()]] = true;
    }
    return has_text;
}

LedgerReply Ledger::list(const LedgerRequest& request) {
    follow();
    LedgerReply reply{.rule = resolve(request.solved),
                      .total = std::ssize(samples_.prompts),
                      .has_rows = settings_.has_rows,
                      .since_step = settings_.since_step};
    for (const char* name : enum_names(PromptClass())) reply.counts.emplace_back(name, 0);
    if (samples_.prompts.empty()) return reply;
    reply.first_step = index_.catalog()[samples_.numbers.front()].step;
    reply.last_step = index_.catalog()[samples_.numbers.back()].step;
    reply.low = reply.high = reply.rule.threshold;

    const std::vector<bool> has_text = prompts_with(request.search);
    std::vector<std::tuple<bool, double, int64_t>> ranked;  // whether it has no key, the key, the id
    std::vector<Visit> history;
    for (size_t i = 0; i < samples_.prompts.size(); ++i) {
        const Prompt& prompt = samples_.prompts[i];
        fill_history(history, prompt, reply.rule);
        for (const Visit& visit : history) {
            if (!std::isfinite(visit.mean)) continue;
            reply.low = std::min(reply.low, visit.mean);
            reply.high = std::max(reply.high, visit.mean);
        }
        if (!has_text[i]) continue;
        const PromptClass prompt_class = classify_prompt(history);
        ++reply.counts[static_cast<size_t>(prompt_class)].second;
        if (!request.classes.empty() && std::ranges::count(request.classes, prompt_class) == 0) continue;
        const double key = ledger_sort_key(request.sort, prompt.id, prompt_class, history);
        ranked.emplace_back(std::isnan(key),
                            std::isnan(key)      ? 0
                            : request.descending ? -key
                                                 : key,
                            prompt.id);
    }
    std::ranges::sort(ranked);
    reply.ids.reserve(ranked.size());
    for (const auto& entry : ranked) reply.ids.push_back(std::get<2>(entry));
    return reply;
}

HistoriesReply Ledger::histories(const HistoriesRequest& request) {
    follow();
    const SolvedRule rule = resolve(request.solved);
    HistoriesReply reply;
    std::vector<Visit> history;
    for (const int64_t id : request.ids) {
        auto position = static_cast<uint64_t>(id);
        if (settings_.has_rows) {
            const auto found = samples_.by_key.find(position);
            position = found != samples_.by_key.end() ? found->second : UINT64_MAX;
        }
        if (position >= samples_.prompts.size()) continue;
        const Prompt& prompt = samples_.prompts[position];
        const SampleNumber first_sample = samples_.numbers[prompt.samples.front()];
        fill_history(history, prompt, rule);
        const Visit all = merged_visits(history);
        reply.prompts.push_back(
            {.id = id,
             .row = settings_.has_rows ? std::optional(id) : std::nullopt,
             .prompt_class = classify_prompt(history),
             .excluded = std::ranges::binary_search(settings_.excluded, id),
             .prompt = ledger_text(index_.line(first_sample), request.max_chars),
             .prompt_key = key_in_hex(index_.catalog()[first_sample].prompt_key),
             .visits = std::ssize(history),
             .samples = all.samples,
             .solved = all.solved,
             .first = history.empty() ? std::nullopt : std::optional(history.front().mean),
             .last = history.empty() ? std::nullopt : std::optional(history.back().mean),
             .measure = rule.measure,
             .history = binned_history(history, request.bins)});
    }
    return reply;
}

}  // namespace reins::index
