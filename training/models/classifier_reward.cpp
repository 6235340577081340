#include "models/classifier_reward.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include "contract/problem.h"
#include "models/model.h"

namespace reins {
namespace {

class ClassifierReward : public Reward {
public:
    ClassifierReward(RewardConfig config, const fs::path& folder, c10::Device device,
                     std::optional<int> micro)
        : config_(std::move(config)),
          tokenizer_(folder),
          model_(load_model(folder, read_model_info(folder, ModelRole::Classifier), {device})),
          label_(static_cast<int64_t>(chosen_label(config_, model_.info.labels))),
          room_(model_.info.context - std::ssize(tokenizer_.add_special_tokens({}))),
          micro_(micro) {}

    std::vector<Score> score(std::span<const RewardInput> inputs) override {
        std::vector<Score> scores;
        std::vector<Tokens> sequences;
        std::vector<int64_t> lengths;
        for (const RewardInput& input : inputs) {
            Tokens plain = tokenizer_.encode_plain(reward_text(config_, input));
            // The response is what is judged, so the prompt's start goes first.
            const int64_t excess = std::max<int64_t>(0, std::ssize(plain) - room_);
            plain.erase(plain.begin(), plain.begin() + excess);
            scores.push_back({.cut = excess > 0});
            lengths.push_back(std::ssize(sequences.emplace_back(tokenizer_.add_special_tokens(plain))));
        }

        const c10::NoGradGuard no_gradient;
        for (const auto& [start, count] : forward_passes(lengths, micro_)) {
            const Packed packed = pack(std::span(sequences).subspan(start, count), model_.placement.device);
            PackedAttention attention(packed.segments, PackedAttention::Sees::All, model_.placement.device);
            const at::Tensor hidden = model_.hidden_states({packed.tokens, packed.positions, attention});
            const std::vector<float> values = to_floats(output(model_.classify(hidden, packed.segments)));
            for (int64_t i = 0; i < count; ++i) scores[start + i].value = values[i];
        }
        return scores;
    }

private:
    // [texts, labels] to [texts]
    at::Tensor output(const at::Tensor& logits) const {
        const Json& kind = config_.fields.at("output");
        if (kind == "logit") return logits.select(1, label_);
        if (kind == "probability")
            return (logits.size(1) == 1 ? logits.sigmoid() : logits.softmax(1)).select(1, label_);
        const at::Tensor others = logits.clone();
        others.select(1, label_).fill_(-INFINITY);
        return logits.select(1, label_) - others.amax(1);
    }

    RewardConfig config_;
    Tokenizer tokenizer_;
    Model model_;
    int64_t label_;
    int64_t room_;
    std::optional<int> micro_;
};

}  // namespace

std::unique_ptr<Reward> make_classifier_reward(const RewardConfig& config, const fs::path& folder,
                                               c10::Device device, std::optional<int> micro) {
    return blaming(config.key + ".model",
                   [&] { return std::make_unique<ClassifierReward>(config, folder, device, micro); });
}

}  // namespace reins
