// Offline losses: supervised fine-tuning, a Bradley-Terry reward model, and direct preference optimization
// (Rafailov et al., 2023).
#pragma once

#include "engine/algorithms/algorithm.h"

namespace reins {

// `logprobs` is [tokens], and holds only the tokens that count in the loss.
Loss sft_loss(const at::Tensor& logprobs, int64_t mini_batch_tokens);

// `rewards` is [pairs, 2]: chosen, then rejected. `margins` is [pairs]: how far the chosen reward should
// exceed the rejected one.
Loss preference_loss(const at::Tensor& rewards, const at::Tensor& margins, int64_t mini_batch_pairs,
                     const AlgorithmConfig& config);

// DPO's implicit rewards, [pairs, 2]. Both logprob tensors are [tokens], and `lengths` is [2 × pairs].
at::Tensor dpo_rewards(const at::Tensor& logprobs, const at::Tensor& reference_logprobs,
                       const at::Tensor& lengths, const AlgorithmConfig& config);

}  // namespace reins
