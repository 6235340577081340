// The interface of an online RL algorithm: one function computes advantages from a rollout, and one the loss.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

#include "schema/config/config.h"

namespace reins {

// A step's samples from all ranks, in float64. Each tensor is [samples, tokens] unless noted.
struct Rollout {
    at::Tensor mask;  // 1 on response tokens, EOS included, and 0 on padding
    at::Tensor logprobs;
    at::Tensor reference_logprobs;
    at::Tensor values;
    at::Tensor scores;  // [samples], after penalty, centring, scaling and clipping
    double kl_coef = 0;
    at::Tensor groups;  // [samples], int64: responses to the same prompt have the same id
    // If false, nothing is divided by a standard deviation. The advantages are then linear in the scores, the
    // KL penalty and the values, so that `reins explain` can split them.
    bool rescales = true;
};

// Both [samples, tokens].
struct Advantages {
    at::Tensor advantages;
    at::Tensor returns;  // undefined if the algorithm has no value function
};

// The response tokens of one micro-batch, packed. Each tensor is [tokens] unless noted.
struct LossInput {
    at::Tensor logprobs;
    at::Tensor values;  // undefined if the policy has no value head
    at::Tensor old_logprobs;
    at::Tensor old_values;
    at::Tensor advantages;
    at::Tensor returns;
    int64_t mini_batch_tokens = 0;  // summed over all micro-batches and ranks
    int64_t mini_batch_samples = 0;
    at::Tensor reference_logprobs;
    at::Tensor lengths;  // [samples], int64: the length of each response
    double kl_coef = 0;
    int max_response_length = 0;  // the generation limit, in tokens
};

// One micro-batch's contribution. Summing over all micro-batches and ranks gives the mini-batch means.
struct Loss {
    at::Tensor total;
    std::map<std::string, at::Tensor> metrics;
};

// The tensor code of an algorithm. Its traits are in its AlgorithmSpec.
struct OnlineAlgorithm {
    Advantages (*advantages)(const Rollout& rollout, const AlgorithmConfig& config);
    Loss (*loss)(const LossInput& input, const AlgorithmConfig& config);
};

// Keyed by name: one for each online AlgorithmSpec.
const std::map<std::string, OnlineAlgorithm>& online_algorithms();

// Normalizes the values where `mask` is 1 to mean 0 and sample standard deviation 1. Both tensors have the
// same shape. A single value is left unchanged. Without `rescales`, only centres them.
at::Tensor whiten(const at::Tensor& values, const at::Tensor& mask, bool rescales = true);

// Per-token rewards, [samples, tokens]: the KL penalty on every token, plus the score on the last one.
at::Tensor token_rewards(const Rollout& rollout);

// Each tensor is [samples], as are `values` and `groups`.
struct GroupStatistics {
    at::Tensor size;     // the size of the sample's group
    at::Tensor centred;  // the value minus the group mean; exactly 0 if the group's values are all equal
    at::Tensor stddev;   // the group's sample standard deviation; 0 for a group of one
};
GroupStatistics group_statistics(const at::Tensor& values, const at::Tensor& groups);

// Sums packed [tokens] into [samples]. `lengths` is [samples].
at::Tensor sum_by_response(const at::Tensor& per_token, const at::Tensor& lengths);
// Repeats each of [samples] over its response, giving [tokens].
at::Tensor repeat_per_token(const at::Tensor& per_response, const at::Tensor& lengths, int64_t tokens);

}  // namespace reins
