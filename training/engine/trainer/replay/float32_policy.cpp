#include "engine/trainer/replay/float32_policy.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include "base/binary.h"
#include "engine/trainer/optimizer.h"

namespace reins {
namespace {

// Logprobs or scores, and then values.
using OutputLists = std::array<std::vector<float>, 2>;

void append_outputs(const RankModels& models, Trajectories texts, const Config& config, OutputLists& lists) {
    const auto append = [&](size_t list, const at::Tensor& values) {
        if (values.defined())
            std::ranges::copy(to_floats(values.flatten()), std::back_inserter(lists.at(list)));
    };
    const Model& policy = models.policy;
    if (config.algorithm.spec().trains_reward_model) return append(0, classify_texts(policy, texts));
    const TargetTokens targets(texts);
    const ResponseScores scores =
        score_responses(policy, models.values(), targets,
                        config.algorithm.spec().is_online() ? config.generation.temperature : 1.0);
    append(0, scores.logprobs);
    append(1, models.critic ? critic_values(*models.critic, targets) : scores.values);
}

}  // namespace

Float32Policy::Float32Policy(const RankModels& trained, const Launch& launch, const Config& config,
                             Collectives& collectives)
    : collectives_(collectives),
      copy_(load_float32_copy(trained, launch, config, collectives)),
      sources_(trained.trained_parameters()),
      copies_(copy_.trained_parameters()) {}

at::Tensor Float32Policy::outputs(Trajectories texts, const Config& config) {
    const c10::NoGradGuard no_grad;
    for (size_t i = 0; i < sources_.size(); ++i) copies_[i]->master.copy_(sources_[i]->master);
    return forward(texts, config);
}

at::Tensor Float32Policy::outputs_along(const Gradients& gradients, double distance, Trajectories texts,
                                        const Config& config) {
    const c10::NoGradGuard no_grad;
    for (size_t i = 0; i < sources_.size(); ++i)
        at::add_out(copies_[i]->master, sources_[i]->master, gradients.of(*sources_[i]), distance);
    return forward(texts, config);
}

// A frozen head is shared with the trained policy, and caches its matrix in the precision of its last user.
void Float32Policy::drop_head_matrices() const {
    for (const auto& parameter : copy_.policy.parameters()) parameter->head_matrix.reset();
}

at::Tensor Float32Policy::forward(Trajectories texts, const Config& config) {
    const Placement& placement = copy_.policy.placement;
    gather_weights(copies_, placement.partition.sharding, collectives_);
    const IndexRange slice = collectives_.balanced_slice(computed_tokens(texts));
    const Trajectories own = texts.subspan(slice.begin, slice.size());

    OutputLists local;
    drop_head_matrices();
    for (const auto& [start, count] : split_micro_batches(copy_.policy, own, config.batch.micro))
        append_outputs(copy_, own.subspan(start, count), config, local);
    copy_.lockstep->finish();
    drop_head_matrices();

    OutputLists all;
    for (const std::string& bytes : collectives_.all_gather(to_binary(local), "a replay's outputs")) {
        const auto lists = from_binary<OutputLists>(bytes);
        for (const size_t list : {0, 1}) std::ranges::copy(lists.at(list), std::back_inserter(all.at(list)));
    }
    std::ranges::copy(all[1], std::back_inserter(all[0]));
    return at::tensor(all[0]).to(at::kDouble);
}

}  // namespace reins
