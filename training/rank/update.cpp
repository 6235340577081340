#include "rank/update.h"

#include <ATen/ATen.h>

#include "algorithms/algorithm.h"
#include "contract/random.h"

namespace reins {
namespace {

using TokenField = std::vector<float> Experience::*;

// [samples, longest], float64
at::Tensor padded_rows(const std::vector<Experience*>& samples, TokenField field, int64_t longest) {
    at::Tensor rows = at::zeros({std::ssize(samples), longest}, at::kDouble);
    for (int64_t i = 0; i < std::ssize(samples); ++i) {
        std::ranges::copy(samples[i]->*field, rows.data_ptr<double>() + i * longest);
    }
    return rows;
}

// [tokens]
at::Tensor joined_tokens(std::span<const Experience* const> samples, TokenField field, at::Device device) {
    std::vector<float> values;
    for (const Experience* sample : samples) std::ranges::copy(sample->*field, std::back_inserter(values));
    return at::tensor(values, at::kFloat).to(device);
}

// This rank's part of the step's figures, kept on the device until the step ends.
struct Tally {
    std::map<std::string, at::Tensor> sums;
    at::Tensor first_ratio_error = at::zeros({});
};

// Forward and backward over this rank's share of one mini-batch, which may be empty.
void accumulate_gradient(std::span<const Experience* const> mini_batch, Share share, bool is_first,
                         const Config& config, const Actors& actors, Gradients& gradients, Tally& tally) {
    const at::Device device = actors.policy.placement.device;
    int64_t update_tokens = 0;
    for (const Experience* sample : mini_batch) update_tokens += std::ssize(sample->response);
    const auto mine = mini_batch.subspan(share.begin, share.size());
    std::vector<Exchange> exchanges;
    for (const Experience* sample : mine) exchanges.push_back({sample->prompt, sample->response});

    for (const Segment& pass : forward_passes(exchanges, config.batch.micro)) {
        const auto column = [&](TokenField field) {
            return joined_tokens(mine.subspan(pass.start, pass.length), field, device);
        };
        const ResponseScores now = score_responses(actors.policy, actors.values(),
                                                   std::span(exchanges).subspan(pass.start, pass.length),
                                                   config.generation.temperature);
        const Loss loss =
            online_algorithm(config.algorithm.name)
                .loss({now.logprobs, now.values, column(&Experience::logprobs), column(&Experience::values),
                       column(&Experience::advantages), column(&Experience::returns), update_tokens},
                      config.algorithm);
        if (pass.start + pass.length == std::ssize(mine)) gradients.expect_last_pass();
        loss.total.backward();

        for (const auto& [name, value] : loss.metrics) {
            at::Tensor& sum = tally.sums[name];
            sum = sum.defined() ? sum + value.detach() : value.detach();
        }
        if (is_first) {
            const at::Tensor error =
                (now.logprobs.detach() - column(&Experience::sampler_logprobs)).expm1().abs().max();
            tally.first_ratio_error = at::maximum(tally.first_ratio_error.to(device), error);
        }
    }
}

Json merge_tallies(const Tally& tally, int updates, Collectives& collectives) {
    Json mine = {{"sums", Json::object()}, {"error", number_to_json(tally.first_ratio_error.item<double>())}};
    for (const auto& [name, sum] : tally.sums) mine["sums"][name] = number_to_json(sum.item<double>());

    std::map<std::string, double> sums;
    double error = 0;
    for (const std::string& text : collectives.all_gather(mine.dump(), "losses")) {
        const Json theirs = Json::parse(text);
        for (const auto& [name, sum] : theirs["sums"].items()) sums[name] += *number_from_json(sum);
        const double their_error = *number_from_json(theirs["error"]);
        if (std::isnan(their_error) || their_error > error) error = their_error;
    }
    Json metrics = Json::object();
    for (const auto& [name, sum] : sums) metrics[name] = number_to_json(sum / updates);
    metrics["policy/first_ratio_error"] = number_to_json(error);
    return metrics;
}

}  // namespace

void add_advantages(std::vector<Experience>& samples, const AlgorithmConfig& config, double kl_coef,
                    Moments& score_moments) {
    std::vector<Experience*> scored;
    std::vector<double> scores;
    std::vector<int64_t> lengths;
    for (Experience& sample : samples) {
        if (!std::isfinite(sample.reward)) continue;
        scored.push_back(&sample);
        scores.push_back(sample.reward - (sample.cut_off ? config.missing_end_penalty : 0));
        lengths.push_back(std::ssize(sample.response));
    }
    if (scored.empty()) return;

    const int64_t longest = std::ranges::max(lengths);
    const Rollout rollout{
        .mask = (at::arange(longest) < at::tensor(lengths).unsqueeze(1)).to(at::kDouble),
        .logprobs = padded_rows(scored, &Experience::logprobs, longest),
        .reference_logprobs = padded_rows(scored, &Experience::reference_logprobs, longest),
        .values = padded_rows(scored, &Experience::values, longest),
        .scores = at::tensor(shape_scores(scores, config.score, score_moments), at::kDouble),
        .kl_coef = kl_coef};
    const Advantages result = online_algorithm(config.name).advantages(rollout, config);
    for (int64_t i = 0; i < std::ssize(scored); ++i) {
        scored[i]->advantages = to_floats(result.advantages[i].narrow(0, 0, lengths[i]));
        scored[i]->returns = to_floats(result.returns[i].narrow(0, 0, lengths[i]));
    }
}

UpdateResult update_policy(const std::vector<Experience>& samples, const UpdatePlan& plan,
                           const Config& config, Actors& actors, Optimizer& optimizer,
                           Collectives& collectives) {
    UpdateResult result;
    Tally tally;
    double norms = 0;
    for (uint64_t epoch = 0; epoch < static_cast<uint64_t>(config.batch.epochs); ++epoch) {
        std::vector<const Experience*> order;
        Random shuffle(Draw::MiniBatches, {config.seed, static_cast<uint64_t>(plan.step), epoch});
        for (const int64_t i : shuffle.permutation(std::ssize(samples))) {
            if (!samples[i].advantages.empty()) order.push_back(&samples[i]);
        }
        for (size_t start = 0; start < order.size(); start += config.batch.mini) {
            const auto mini_batch =
                std::span(order).subspan(start, std::min<size_t>(config.batch.mini, order.size() - start));
            optimizer.gradients().clear();
            accumulate_gradient(mini_batch, collectives.share_of(std::ssize(mini_batch)),
                                epoch == 0 && start == 0, config, actors, optimizer.gradients(), tally);
            actors.lockstep->finish();
            // Every rank has the same sum, and so makes the same choice.
            const double norm = optimizer.gradients().sum_over_ranks();
            norms += norm;
            if (std::isfinite(norm)) {
                optimizer.apply(norm, plan.updates_before + ++result.applied, plan.lr);
                actors.policy.output_head->refresh();
            } else {
                ++result.skipped;
            }
        }
    }
    if (const int updates = result.applied + result.skipped; updates > 0) {
        result.metrics = merge_tallies(tally, updates, collectives);
        result.metrics["grad/norm"] = number_to_json(norms / updates);
        result.metrics["grad/skipped"] = result.skipped;
    }
    return result;
}

}  // namespace reins
