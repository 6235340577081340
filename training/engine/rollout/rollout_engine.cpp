#include "engine/rollout/rollout_engine.h"

namespace reins {

const char* name_of(FinishReason finish) {
    return finish == FinishReason::End ? "end" : finish == FinishReason::Stop ? "stop" : "length";
}

std::vector<SequenceBounds> bounds_of(std::span<const GenerationRequest> requests) {
    std::vector<SequenceBounds> bounds;
    for (size_t i = 0; i < requests.size(); ++i) {
        bounds.push_back({std::ssize(requests[i].prompt), requests[i].max_new_tokens,
                          i > 0 && requests[i].prompt == requests[i - 1].prompt, requests[i].keeps_cache});
    }
    return bounds;
}

std::vector<Generation> generate(RolloutEngine& engine, std::vector<GenerationRequest> requests,
                                 const GenerationConfig& config) {
    const std::unique_ptr<RolloutSession> session = engine.start(bounds_of(requests), config);
    for (GenerationRequest& request : requests) session->submit(std::move(request));
    std::vector<Generation> generations(requests.size());
    while (session->is_busy()) {
        for (auto& [id, generation] : session->run_burst()) generations.at(id) = std::move(generation);
    }
    return generations;
}

}  // namespace reins
