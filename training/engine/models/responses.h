// Per-token logprobs, entropy and values of given responses under a model.
#pragma once

#include "assets/examples/trajectory.h"
#include "engine/models/model.h"

namespace reins {

// Trajectories, and the target tokens in them that a model must predict: those that have a loss.
class TargetTokens {
public:
    // Each must have a target. Consecutive trajectories with the same prompt compute it once.
    explicit TargetTokens(Trajectories samples);
    explicit TargetTokens(const Trajectory& sample);

    // Runs one forward pass. Returns [targets, hidden_size]: the hidden state that predicts each target.
    at::Tensor hidden_states(const Model& model) const;
    const std::vector<int64_t>& targets() const { return targets_; }

private:
    void add(const Trajectory& sample);

    std::vector<Tokens> sequences_;
    std::vector<int64_t> shared_;
    Tokens prompt_;  // of the latest sequence
    int64_t prompt_start_ = 0;
    std::vector<int64_t> indices_;  // into the packed tokens
    std::vector<int64_t> targets_;
    int64_t packed_tokens_ = 0;
};

// A linear value function on the policy's last hidden state. It is initialized to zero on every rank.
class ValueHead {
public:
    ValueHead(int64_t hidden_size, at::Device device, const Partition& partition = {});

    // [tokens, hidden_size] to [tokens].
    at::Tensor operator()(const at::Tensor& hidden) const;
    Parameters parameters() const { return {weight_, bias_}; }

private:
    std::shared_ptr<Parameter> weight_;
    std::shared_ptr<Parameter> bias_;
};

// Each is [targets], with the samples concatenated, and comes from the hidden state that predicts the token.
struct ResponseScores {
    at::Tensor logprobs;
    at::Tensor entropy;  // undefined while gradients are enabled
    at::Tensor values;   // undefined without a value head
};

// Runs one forward pass. The head runs only for the targets.
ResponseScores score_responses(const Model& model, const ValueHead* value_head, const TargetTokens& targets,
                               double temperature);
// Returns [targets]. `critic` is a decoder with a score head.
at::Tensor critic_values(const Model& critic, const TargetTokens& targets);
// Returns [samples, labels]: a classifier's scores of the entire texts.
at::Tensor classify_texts(const Model& classifier, Trajectories samples);

// Splits the samples into micro-batches, in which masked tokens take space too. `micro` is the setting
// batch.micro.
std::vector<Segment> split_micro_batches(const Model& model, Trajectories samples, std::optional<int> micro);
// For each sample, its tokens, less a prompt that it shares with the previous sample.
std::vector<int64_t> computed_tokens(Trajectories samples);

}  // namespace reins
