// An online algorithm is two functions on tensors: advantages from a rollout, and a loss from advantages.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

#include "schema/config/config.h"

namespace reins {

// The whole step's samples, of all ranks, in float64. Each is [samples, tokens] unless it says otherwise.
struct Rollout {
    at::Tensor mask;  // 1 on a response's tokens, its end token included, and 0 after it
    at::Tensor logprobs;
    at::Tensor reference_logprobs;
    at::Tensor values;
    at::Tensor scores;  // [samples], after penalty, centring, scaling and clipping
    double kl_coef = 0;
    at::Tensor groups;  // [samples], int64: the responses to one prompt share a number
};

// Both [samples, tokens].
struct Advantages {
    at::Tensor advantages;
    at::Tensor returns;  // undefined where no value is learned
};

// The response tokens of one forward pass, end to end. Each is [tokens].
struct LossInput {
    at::Tensor logprobs;
    at::Tensor values;  // undefined where the policy has no value head
    at::Tensor old_logprobs;
    at::Tensor old_values;
    at::Tensor advantages;
    at::Tensor returns;
    int64_t update_tokens = 0;  // in the whole mini-batch, over all passes and ranks
    int64_t update_samples = 0;
    at::Tensor reference_logprobs;
    at::Tensor lengths;  // [samples], int64: the tokens of each response
    double kl_coef = 0;
    int longest_response = 0;  // that generation allows
};

// This pass's share of the mini-batch's means. The shares of all passes and ranks add up to them.
struct Loss {
    at::Tensor total;
    std::map<std::string, at::Tensor> metrics;
};

struct OnlineAlgorithm {
    bool uses_values;
    bool compares_groups;
    Advantages (*advantages)(const Rollout& rollout, const AlgorithmConfig& config);
    Loss (*loss)(const LossInput& input, const AlgorithmConfig& config);
};

const OnlineAlgorithm& online_algorithm(const std::string& name);

// To mean 0 and deviation 1 over the masked places, with n - 1. A single value stays as it is.
at::Tensor whiten(const at::Tensor& values, const at::Tensor& mask);

// Each token's reward, [samples, tokens]: every token pays for its KL, and the last one gets the score.
at::Tensor token_rewards(const Rollout& rollout);

// Each is [samples].
struct GroupStatistics {
    at::Tensor size;       // of the sample's group
    at::Tensor centred;    // its value less the group's mean; exactly 0 where all are equal
    at::Tensor deviation;  // of its group, with n - 1; 0 for a group of one
};
GroupStatistics group_statistics(const at::Tensor& values, const at::Tensor& groups);

// [tokens] to [samples], for responses of these lengths laid end to end; and back, by repeating.
at::Tensor sum_by_response(const at::Tensor& per_token, const at::Tensor& lengths);
at::Tensor spread_over_tokens(const at::Tensor& per_response, const at::Tensor& lengths, int64_t tokens);

}  // namespace reins
