#include "engine/trainer/classifier_reward.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

namespace reins {
namespace {

class ClassifierReward : public Reward {
public:
    ClassifierReward(RewardConfig config, std::shared_ptr<const Model> model, ClassifierText text,
                     std::optional<int> micro)
        : config_(std::move(config)),
          model_(std::move(model)),
          text_(std::move(text)),
          label_(static_cast<int64_t>(chosen_label(config_, model_->info.labels))),
          micro_(micro) {}

    std::vector<Score> score(std::span<const RewardInput> inputs) override {
        std::vector<Score> scores;
        std::vector<Tokens> sequences;
        std::vector<int64_t> lengths;
        for (const RewardInput& input : inputs) {
            ClassifierText::Encoded encoded = text_.encode(input);
            scores.push_back({.truncated = encoded.truncated});
            lengths.push_back(std::ssize(sequences.emplace_back(std::move(encoded.tokens))));
        }

        const c10::NoGradGuard no_grad;
        std::vector<at::Tensor> outputs;
        for (const auto& [start, count] :
             split_micro_batches(lengths, micro_, model_->placement.micro_batch_tokens())) {
            const PackedBatch packed =
                pack(std::span(sequences).subspan(start, count), model_->placement.device);
            outputs.push_back(output(model_->classify(model_->hidden_states(packed), packed.segments)));
        }
        const std::vector<float> values =
            outputs.empty() ? std::vector<float>() : to_floats(at::cat(outputs));
        for (size_t i = 0; i < values.size(); ++i) scores[i].value = values[i];
        return scores;
    }

private:
    // [texts, labels] to [texts]
    at::Tensor output(const at::Tensor& logits) const {
        const Json& kind = config_.fields.at("output");
        if (kind == "logit") return logits.select(1, label_);
        if (kind == "probability")
            return (logits.size(1) == 1 || model_->info.is_multi_label ? logits.sigmoid() : logits.softmax(1))
                .select(1, label_);
        const at::Tensor others = logits.clone();
        others.select(1, label_).fill_(-INFINITY);
        return logits.select(1, label_) - others.amax(1);
    }

    RewardConfig config_;
    std::shared_ptr<const Model> model_;
    ClassifierText text_;
    int64_t label_;
    std::optional<int> micro_;
};

}  // namespace

std::unique_ptr<Reward> make_classifier_reward(const RewardConfig& config, std::shared_ptr<const Model> model,
                                               ClassifierText text, std::optional<int> micro) {
    return std::make_unique<ClassifierReward>(config, std::move(model), std::move(text), micro);
}

}  // namespace reins
