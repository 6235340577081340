#include "engine/trainer/replay/gradient_shares.h"

#include <ATen/ATen.h>

#include <cmath>

#include "formats/tokenizers/token_texts.h"

namespace reins {
namespace {

// The outputs' mean change in the central difference: far above float32's rounding, and nearly always linear.
constexpr double kMeanChange = 0.008;
// Of the second difference over the first. The derivatives' relative error is about its square.
constexpr double kMaxCurvature = 0.04;
constexpr int kMaxAttempts = 4;
// Beyond this, dividing the shares by their sum would only amplify rounding errors.
constexpr double kMaxResidual = 0.5;

std::vector<const Trajectory*> addresses_of(const std::vector<Trajectory>& texts) {
    std::vector<const Trajectory*> addresses(texts.size());
    std::ranges::transform(texts, addresses.begin(), [](const Trajectory& text) { return &text; });
    return addresses;
}

}  // namespace

StepExplainer::StepExplainer(TrainedSamples samples, Float32Policy& policy, const Config& config)
    : samples_(std::move(samples)),
      policy_(policy),
      config_(config),
      before_(policy.outputs(addresses_of(samples_.texts), config)) {
    std::vector<int64_t> owners;
    for (size_t i = 0; i < samples_.texts.size(); ++i) {
        owners.insert(owners.end(),
                      config.algorithm.spec().trains_reward_model ? 1 : samples_.texts[i].loss_tokens(),
                      static_cast<int64_t>(i));
        explanation_.samples.push_back(
            {.id = samples_.ids[i], .in_first_update = std::ranges::binary_search(samples_.first, i)});
    }
    owners_ = at::tensor(owners).repeat({config.algorithm.spec().has_value_function ? 2 : 1});
    in_first_ =
        at::isin(owners_, at::tensor(std::vector<int64_t>(samples_.first.begin(), samples_.first.end())));
}

at::Tensor StepExplainer::derivatives(const Gradients& gradients, double norm, const at::Tensor& weights) {
    std::vector<const Trajectory*> texts;
    texts.reserve(samples_.first.size());
    for (const size_t i : samples_.first) texts.push_back(&samples_.texts[i]);
    const at::Tensor before = before_.masked_select(in_first_);

    // The loss changes by distance × norm², which is the weighted sum of the outputs' changes.
    double distance = kMeanChange * weights.sum().item<double>() / (norm * norm);
    at::Tensor best = at::zeros_like(before);
    double least_curvature = INFINITY;
    for (int attempt = 0; attempt < kMaxAttempts && least_curvature > kMaxCurvature; ++attempt) {
        const at::Tensor ahead = policy_.outputs_along(gradients, distance, texts, config_);
        const at::Tensor behind = policy_.outputs_along(gradients, -distance, texts, config_);
        const auto curvature =
            (weights.dot((ahead + behind - 2 * before).abs()) / weights.dot((ahead - behind).abs()))
                .item<double>();
        if (curvature < least_curvature) {
            least_curvature = curvature;
            best = (ahead - behind) / (2 * distance);
        }
        distance *= curvature < 0.5 ? kMaxCurvature / 2 / curvature : 0.01;
    }
    return best;
}

void StepExplainer::measure_shares(const Gradients& gradients, double norm) {
    explanation_.gradient_norm = norm;
    at::Tensor total = at::zeros_like(samples_.terms.front().gradient);
    for (const LossTerm& term : samples_.terms) total += term.gradient;
    at::Tensor slopes = at::zeros_like(total);
    if (std::isfinite(norm) && norm > 0) {
        slopes = derivatives(gradients, norm, total.abs());
        const auto sum = total.dot(slopes).item<double>();
        explanation_.residual = 1 - sum / (norm * norm);
        slopes = std::abs(explanation_.residual) <= kMaxResidual ? slopes / sum : at::zeros_like(total);
    }
    // A gradient that is not finite has no shares, but must not turn them into NaN.
    const auto shares_of = [&](const at::Tensor& gradient) { return (gradient * slopes).nan_to_num(0.0); };
    for (const LossTerm& term : samples_.terms) {
        const auto share = shares_of(term.gradient).sum().item<double>();
        if (!term.is_remainder || std::abs(share) > 1e-6)
            explanation_.terms.push_back({term.kind, term.name, share});
    }
    const at::Tensor by_sample = total.new_zeros({std::ssize(samples_.ids)})
                                     .index_add(0, owners_.masked_select(in_first_), shares_of(total));
    for (size_t i = 0; i < samples_.ids.size(); ++i)
        explanation_.samples[i].gradient_share = by_sample.const_data_ptr<double>()[i];
}

Explanation StepExplainer::finish(const Tokenizer& tokenizer) {
    const at::Tensor changes = policy_.outputs(addresses_of(samples_.texts), config_) - before_;
    const double* next = changes.const_data_ptr<double>();
    for (size_t i = 0; i < samples_.texts.size(); ++i) {
        ExplainedSample& sample = explanation_.samples[i];
        if (config_.algorithm.spec().trains_reward_model) {
            sample.score_change = *next++;
            continue;
        }
        const Trajectory& text = samples_.texts[i];
        double sum = 0;
        for (int64_t left = text.loss_tokens(); left > 0; --left, ++next) {
            sum += *next;
            sample.token_changes.push_back(std::round(*next * 1e8) / 1e8);
        }
        sample.logprob_change = sum;
        // The tokens are those of the record, which for a text from the data has only the learned ones.
        const bool is_episode =
            config_.algorithm.spec().is_online() && text.loss_tokens() < std::ssize(text.response);
        sample.token_texts = token_texts(tokenizer, is_episode ? text.response : text.targets());
        if (!is_episode) continue;
        sample.token_changes = text.with_masked_tokens(sample.token_changes);
        sample.token_mask.emplace(text.loss_mask.begin(), text.loss_mask.end());
    }
    return std::move(explanation_);
}

}  // namespace reins
