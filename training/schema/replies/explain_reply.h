// The replies of `reins explain`.
//
//   reins explain RUN --step N --plan   prints an ExplainPlan
//   reins explain RUN --step N --json   prints an ExplainProgress per line, and an Explanation as the last
//   line
//
// A step that cannot be replayed is an InputError in both. Ending the command ends its ranks.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins {

struct ExplainPlan {
    int step = 0;
    std::optional<int> checkpoint;  // the step that the replay starts from; empty for the starting model
    int steps = 0;                  // to replay, including the explained one
    double seconds = 0;             // estimated from the run's own times, including loading
    bool kept = false;              // an earlier result answers at once
};
REINS_REPLY(ExplainPlan);

// The first one, with no step replayed, comes before the models load.
struct ExplainProgress {
    int replayed = 0;
    int steps = 0;  // 0 if the line is not an ExplainProgress
};
REINS_REPLY(ExplainProgress);

// The explained step's loss/total and grad/norm. Like the metrics, they are means over its updates.
struct ReplayCheck {
    double recorded_loss = 0;
    double replayed_loss = 0;
    double recorded_grad_norm = 0;
    double replayed_grad_norm = 0;
    bool matches = true;  // in every replayed step
    std::string text;     // if not: where the replay first differs, and likely causes
};

enum class TermKind { Reward, Kl, Other };

constexpr auto enum_names(TermKind /*kind*/) {
    return std::array{"reward", "kl", "other"};
}

// A share is a part's gradient projected on the whole gradient. It may be negative or exceed 1.
struct TermShare {
    TermKind kind = TermKind::Other;
    std::string name;  // a reward's name, "KL", or a label such as "value loss"
    double share = 0;
};

struct PromptShare {
    int64_t row = 0;
    int group = 0;
    std::string prompt;  // of a chat, the last user message
    double share = 0;
};

struct ExplainedSample {
    std::string id;
    int64_t row = 0;
    int group = 0;
    std::string prompt;
    std::string response;
    std::optional<double> reward;
    std::optional<double> advantage;
    double gradient_share = 0;    // 0 unless `in_first_update`
    bool in_first_update = true;  // false if only later updates of the step trained on it
    // After all of the step's updates minus before, summed over the tokens. A reward model has a
    // `score_change` instead, and no tokens.
    std::optional<double> logprob_change;
    std::optional<double> score_change;
    std::vector<std::string> token_texts;  // as in SampleReply
    std::vector<double> token_changes;
    // Only for an episode with tokens from the environment: 0 for those, whose changes are 0 too.
    std::optional<std::vector<int>> token_mask;
    // Only for an episode, as in its record.
    std::optional<Json> turns;
    std::optional<Json> turn_stats;
};
REINS_REPLY(ExplainedSample);

// The shares are of the step's first update. Those of `terms`, of `prompts` and of `samples` each sum to
// 1, or are all 0 if the gradient is 0, not finite, or mostly rounding error.
struct Explanation {
    int step = 0;
    std::optional<int> checkpoint;  // as in ExplainPlan
    int updates = 0;                // in the step
    double gradient_norm = 0;       // of the first update
    double residual = 0;            // 1 minus the sum of the measured shares, by which they were then divided
    double seconds = 0;             // that the replayed steps took, without loading
    ReplayCheck check;
    std::vector<std::string> notes;  // sentences to show with the result
    std::vector<TermShare> terms;
    std::vector<PromptShare> prompts;      // the largest share first
    std::vector<ExplainedSample> samples;  // the trained ones, in recorded order
};
REINS_REPLY(Explanation);

// If not, the prompt's share of 0 says nothing about it.
bool is_in_first_update(const Explanation& explanation, const PromptShare& prompt);

}  // namespace reins
