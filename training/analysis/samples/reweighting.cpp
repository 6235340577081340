#include "analysis/samples/reweighting.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "analysis/samples/recorded_totals.h"
#include "analysis/samples/rows.h"
#include "base/json/json_lines.h"
#include "schema/config/config_file.h"
#include "schema/config/live_settings.h"
#include "schema/config/migration.h"
#include "schema/config/score_shaping.h"
#include "schema/replies/request_fields.h"
#include "schema/run/watched_run.h"

namespace reins::index {
namespace {

// The samples that the run trained on, in order.
struct TrainedSamples {
    SampleNumbers own;
    SampleNumbers
        scored;  // where each one's rewards are recorded: with a second pass, maybe in the other pass
};

// A group's members, as positions in TrainedSamples.
using GroupMembers = std::vector<size_t>;

Json with_requested_weights(Json config, const Json& weights) {
    if (auto problems = check_live_change(config, weights); !problems.empty())
        throw InputError(std::move(problems));
    const Json accepted = with_live_keys(config, weights);
    for (const auto& [key, value] : accepted.items()) {
        if (find_live_setting(config, key).value().reward.empty())
            throw InputError(key, "This is not a reward's weight.", "Write it as in rewards.0.weight=0.5.");
        set_value(config, key, value);
    }
    return config;
}

TrainedSamples trained_samples(const Catalog& catalog, const GenerationConfig& generation) {
    TrainedSamples trained;
    for (SampleNumber sample = 0; sample < catalog.size(); ++sample) {
        const Entry& entry = catalog[sample];
        if (entry.is_eval || entry.kind != SampleKind::Generated || entry.pass >= generation.passes() ||
            !generation.trains(entry.pass))
            continue;
        // A prompt's two passes are recorded in a row.
        const SampleNumber scored = generation.scores(entry.pass) ? sample
                                    : entry.pass == 0             ? sample + 1
                                                                  : sample - 1;
        if (scored >= catalog.size() || catalog[scored].step != entry.step ||
            catalog[scored].group != entry.group)
            continue;
        trained.own.push_back(sample);
        trained.scored.push_back(scored);
    }
    return trained;
}

std::map<int, double> kl_coef_by_step(const RunFolder& run) {
    std::map<int, double> coefs;
    for (const FileLine& line : read_lines(run.stream(Stream::Metrics), 0, INT64_MAX)) {
        const Json metrics = json_or_discarded(line.text);
        const Json& step = field_of(metrics, "step");
        const Json& coef = field_of(metrics, "kl/coef");
        if (step.is_number_integer() && coef.is_number()) coefs[step.get<int>()] = coef.get<double>();
    }
    return coefs;
}

// The run's steps as the trainer would score them under one set of weights.
class StepScorer {
public:
    StepScorer(const SampleIndex& index, const TrainedSamples& trained, Config config)
        : catalog_(index.catalog()),
          trained_(trained),
          config_(std::move(config)),
          totals_(recorded_totals(index, trained.scored, config_.rewards)) {}

    bool is_recorded(const GroupMembers& group) const {
        return std::ranges::all_of(group, [&](size_t member) { return totals_[member].has_value(); });
    }

    // Call it for each step in order, since scores are normalized by those of all steps so far.
    std::vector<std::vector<Standing>> score_step(const std::vector<GroupMembers>& groups, double kl_coef) {
        std::vector<double> scores;
        for (const GroupMembers& group : groups)
            std::ranges::copy(penalized_scores(group), std::back_inserter(scores));
        scores = normalize_scores(std::move(scores), config_.algorithm.score, moments_);
        std::vector<std::vector<Standing>> standings;
        standings.reserve(groups.size());
        auto score = scores.begin();
        for (const GroupMembers& group : groups) {
            std::vector<double> own;
            for (const size_t member : with_totals(group)) {
                const double kl = entry_at(member).kl;
                own.push_back(*score++ - (std::isfinite(kl) ? kl_coef * kl : 0));
            }
            standings.push_back(standings_of(group, own));
        }
        return standings;
    }

    ByName<double> weights() const {
        ByName<double> named;
        for (const RewardConfig& reward : config_.rewards) named.emplace_back(reward.name, reward.weight);
        return named;
    }

private:
    const Entry& entry_at(size_t member) const { return catalog_[trained_.own[member]]; }
    bool is_truncated(size_t member) const {
        return catalog_.summary().finishes[entry_at(member).finish] == "length" &&
               entry_at(member).overflowed == 0;
    }
    double total_of(size_t member) const { return totals_[member].value_or(NAN); }

    GroupMembers with_totals(GroupMembers group) const {
        std::erase_if(group, [&](size_t member) { return std::isnan(total_of(member)); });
        return group;
    }

    std::vector<double> penalized_scores(const GroupMembers& group) const {
        const GroupMembers members = with_totals(group);
        std::vector<double> scores;
        for (const size_t member : members) {
            const Entry& entry = entry_at(member);
            double score = penalized_score(
                total_of(member), is_truncated(member), std::max(entry.length, entry.episode_tokens),
                config_.generation.max_response_tokens(entry.pass), config_.algorithm);
            for (size_t j = 0; j < scores.size(); ++j) {
                const Entry& other = entry_at(members[j]);
                const bool same_text = other.response_checksum == entry.response_checksum &&
                                       other.prompt_key == entry.prompt_key;
                if (differ_by_rounding(score, scores[j], same_text, tolerance_)) score = scores[j];
            }
            scores.push_back(score);
        }
        return scores;
    }

    // `scores` has one for each member with a total.
    std::vector<Standing> standings_of(const GroupMembers& group, const std::vector<double>& scores) const {
        const AlgorithmConfig& algorithm = config_.algorithm;
        RunningMoments moments;
        for (const double score : scores) moments.add(score);
        // As in grpo_advantages(), or else rloo_advantages().
        const auto count = static_cast<double>(scores.size());
        const double scale = !algorithm.spec().kl_in_loss ? count / std::max(1.0, count - 1)
                             : algorithm.divide_by_std    ? 1 / (moments.stddev() + 1e-4)
                                                          : 1;
        std::vector<Standing> standings;
        auto next = scores.begin();
        for (const size_t member : group) {
            Standing& standing = standings.emplace_back();
            if (std::isnan(total_of(member))) continue;
            const double score = *next++;
            standing.reward = total_of(member);
            standing.place = 1 + static_cast<int>(std::ranges::count_if(
                                     scores, [&](double other) { return other > score; }));
            if (algorithm.spec().compares_groups && !(algorithm.mask_truncated && is_truncated(member)))
                standing.advantage =
                    differ_by_rounding(score, moments.mean, false, 0) ? 0 : (score - moments.mean) * scale;
        }
        return standings;
    }

    const Catalog& catalog_;
    const TrainedSamples& trained_;
    Config config_;
    std::vector<std::optional<double>> totals_;
    double tolerance_ = same_text_tolerance(config_.rewards);
    RunningMoments moments_;
};

// The groups of the step that begins at `next`, which moves past that step.
std::vector<GroupMembers> take_step_groups(const Catalog& catalog, const SampleNumbers& samples,
                                           size_t& next) {
    std::map<std::pair<int, int>, GroupMembers> by_group;
    for (const int step = catalog[samples[next]].step;
         next < samples.size() && catalog[samples[next]].step == step; ++next)
        by_group[{catalog[samples[next]].group, catalog[samples[next]].pass}].push_back(next);
    std::vector<GroupMembers> groups;
    groups.reserve(by_group.size());
    for (auto& entry : by_group) groups.push_back(std::move(entry.second));
    return groups;
}

// Its samples' rows are read only if it ends up among the examples.
struct ComparedGroup {
    ReweightedGroup group;
    GroupMembers members;
    bool is_reordered = false;
};

ComparedGroup compare_group(int step, const GroupMembers& members, const std::vector<Standing>& before,
                            const std::vector<Standing>& after) {
    ComparedGroup compared{{.step = step}, members};
    bool keeps_best = false;
    for (size_t i = 0; i < members.size(); ++i) {
        compared.group.samples.push_back({Json(), before[i], after[i]});
        compared.group.flipped +=
            before[i].advantage.value_or(0) * after[i].advantage.value_or(0) < 0 ? 1 : 0;
        compared.is_reordered = compared.is_reordered || before[i].place != after[i].place;
        keeps_best = keeps_best || (before[i].place == 1 && after[i].place == 1);
    }
    compared.group.best_changed = compared.is_reordered && !keeps_best;
    return compared;
}

void count_standings(const std::vector<Standing>& standings, ReweightTotals& totals) {
    totals.tied +=
        std::ranges::all_of(standings, [](const Standing& it) { return it.place.value_or(1) == 1; }) ? 1 : 0;
    totals.unscored += std::ranges::count_if(standings, [](const Standing& it) { return !it.reward; });
}

void keep_if_among_most_affected(ComparedGroup compared, size_t limit, std::vector<ComparedGroup>& examples) {
    const auto effect = [](const ComparedGroup& it) {
        return std::tuple(it.group.best_changed, it.group.flipped, it.group.step);
    };
    const auto position = std::ranges::upper_bound(examples, effect(compared), std::greater(), effect);
    examples.insert(position, std::move(compared));
    if (examples.size() > limit) examples.pop_back();
}

ReweightedGroup with_rows(ComparedGroup compared, const SampleIndex& index, const TrainedSamples& trained,
                          size_t max_chars) {
    std::vector<ReweightedSample>& samples = compared.group.samples;
    for (size_t i = 0; i < samples.size(); ++i) {
        const size_t member = compared.members[i];
        samples[i].row = sample_row(index, trained.own[member], max_chars);
        if (trained.scored[member] != trained.own[member])
            samples[i].row["rewards"] = field_of(sample_row(index, trained.scored[member], 1), "rewards");
    }
    std::ranges::stable_sort(samples, {},
                             [](const ReweightedSample& it) { return it.before.place.value_or(INT32_MAX); });
    return std::move(compared.group);
}

}  // namespace

ReweightReply reweight_groups(const SampleIndex& index, const SampleNumbers& selected,
                              const ReweightRequest& request) {
    const RunFolder run(index.samples_file().parent_path());
    refuse_if_watched(run);
    const Json document = resolve_config(read_run_config(run)).document;
    const Config config = typed_config(document);
    if (config.rewards.empty())
        throw InputError("", "The run trains without rewards, so it has no weights.",
                         "Choose a run of an online algorithm.");
    Config reweighted = typed_config(with_requested_weights(document, request.weights));

    const Catalog& catalog = index.catalog();
    const AlgorithmSpec& spec = config.algorithm.spec();
    const TrainedSamples trained = trained_samples(catalog, config.generation);
    StepScorer before(index, trained, config);
    StepScorer after(index, trained, std::move(reweighted));
    // RLOO compares responses after their KL penalty.
    std::map<int, double> kl_coefs;
    if (spec.compares_groups && !spec.kl_in_loss) kl_coefs = kl_coef_by_step(run);
    const auto is_selected = [&](size_t member) {
        return std::ranges::binary_search(selected, trained.own[member]);
    };

    ReweightReply reply{.before = {before.weights()}, .after = {after.weights()}};
    int64_t flipped = 0;
    std::vector<ComparedGroup> examples;
    for (size_t next = 0; next < trained.own.size();) {
        const int step = catalog[trained.own[next]].step;
        const std::vector<GroupMembers> groups = take_step_groups(catalog, trained.own, next);
        const auto old_standings = before.score_step(groups, kl_coefs[step]);
        const auto new_standings = after.score_step(groups, kl_coefs[step]);
        for (size_t g = 0; g < groups.size(); ++g) {
            if (groups[g].size() < 2 || std::ranges::none_of(groups[g], is_selected)) continue;
            if (!before.is_recorded(groups[g])) {
                ++reply.skipped;
                continue;
            }
            ComparedGroup compared = compare_group(step, groups[g], old_standings[g], new_standings[g]);
            ++reply.groups;
            reply.samples += std::ssize(groups[g]);
            count_standings(old_standings[g], reply.before);
            count_standings(new_standings[g], reply.after);
            flipped += compared.group.flipped;
            if (!compared.is_reordered && compared.group.flipped == 0) continue;
            reply.reordered += compared.is_reordered ? 1 : 0;
            reply.best_changed += compared.group.best_changed ? 1 : 0;
            keep_if_among_most_affected(std::move(compared), request.limit, examples);
        }
    }
    if (spec.compares_groups) reply.flipped = flipped;
    for (ComparedGroup& example : examples)
        reply.examples.push_back(with_rows(std::move(example), index, trained, request.max_chars));
    return reply;
}

}  // namespace reins::index
