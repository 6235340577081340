// An online algorithm is two functions on tensors: advantages from a rollout, and a loss from advantages.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

#include "contract/config.h"

namespace reins {

// The whole step's samples, of all ranks, in float64. Each is [samples, tokens] unless it says otherwise.
struct Rollout {
    at::Tensor mask;  // 1 on a response's tokens, its end token included, and 0 after it
    at::Tensor logprobs;
    at::Tensor reference_logprobs;
    at::Tensor values;
    at::Tensor scores;  // [samples], after penalty, centring, scaling and clipping
    double kl_coef = 0;
};

// Both [samples, tokens].
struct Advantages {
    at::Tensor advantages;
    at::Tensor returns;
};

// The response tokens of one forward pass, end to end. Each is [tokens].
struct LossInput {
    at::Tensor logprobs;
    at::Tensor values;
    at::Tensor old_logprobs;
    at::Tensor old_values;
    at::Tensor advantages;
    at::Tensor returns;
    int64_t update_tokens = 0;  // in the whole mini-batch, over all passes and ranks
};

// This pass's share of the mini-batch's means. The shares of all passes and ranks add up to them.
struct Loss {
    at::Tensor total;
    std::map<std::string, at::Tensor> metrics;
};

struct OnlineAlgorithm {
    bool uses_values;
    Advantages (*advantages)(const Rollout& rollout, const AlgorithmConfig& config);
    Loss (*loss)(const LossInput& input, const AlgorithmConfig& config);
};

const OnlineAlgorithm& online_algorithm(const std::string& name);

// To mean 0 and deviation 1 over the masked places, with n - 1. A single value stays as it is.
at::Tensor whiten(const at::Tensor& values, const at::Tensor& mask);

}  // namespace reins
