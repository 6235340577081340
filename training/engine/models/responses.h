// Per-token logprobs, entropy and values of given responses under a model.
#pragma once

#include "engine/models/model.h"

namespace reins {

struct PromptResponse {
    Tokens prompt;    // at least one token
    Tokens response;  // at least one token, including EOS if it has one

    int64_t length() const { return std::ssize(prompt) + std::ssize(response); }
};

// Sequences, and the target tokens in them that a model must predict.
class TargetTokens {
public:
    TargetTokens() = default;
    // The targets are the response tokens.
    explicit TargetTokens(std::span<const PromptResponse> samples);
    // There must be at least one target, and the first token is never one. The tokens before the first target
    // are the prompt. Consecutive sequences with the same prompt compute it once.
    void add(const Tokens& tokens, const std::vector<bool>& is_target);

    // Runs one forward pass. Returns [targets, hidden_size]: the hidden state that predicts each target.
    at::Tensor hidden_states(const Model& model) const;
    const std::vector<int64_t>& targets() const { return targets_; }

private:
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

// Each is [response tokens], with the responses concatenated, and comes from the hidden state that predicts
// the token.
struct ResponseScores {
    at::Tensor logprobs;
    at::Tensor entropy;  // undefined while gradients are enabled
    at::Tensor values;   // undefined without a value head
};

// Runs one forward pass. The head runs only on response positions.
ResponseScores score_responses(const Model& model, const ValueHead* value_head,
                               std::span<const PromptResponse> samples, double temperature);
ResponseScores score_responses(const Model& model, const ValueHead* value_head,
                               const TargetTokens& predictions, double temperature);
// Returns [response tokens]. `critic` is a decoder with a score head.
at::Tensor critic_values(const Model& critic, std::span<const PromptResponse> samples);

// Splits the samples into micro-batches. `micro` is the setting batch.micro.
std::vector<Segment> split_micro_batches(const Model& model, std::span<const PromptResponse> samples,
                                         std::optional<int> micro);
// For each sample, its prompt's length if the previous sample has the same prompt, and otherwise 0.
std::vector<int64_t> shared_tokens(std::span<const PromptResponse> samples);

}  // namespace reins
