#include "engine/rollout/rollout_engine.h"

namespace reins {

const char* name_of(FinishReason finish) {
    return finish == FinishReason::End ? "end" : finish == FinishReason::Stop ? "stop" : "length";
}

std::vector<Generation> generate(RolloutEngine& engine, std::vector<GenerationRequest> requests,
                                 const GenerationConfig& config) {
    std::vector<Generation> generations(requests.size());
    const int64_t first = engine.submit(std::move(requests), config);
    for (auto finished = engine.collect(); !finished.empty(); finished = engine.collect()) {
        for (auto& [id, generation] : finished) generations.at(id - first) = std::move(generation);
    }
    return generations;
}

}  // namespace reins
