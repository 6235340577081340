#include "contract/rank_protocol.h"

#include "contract/json_fields.h"

namespace reins {

Json rank_message(const char* type, Json body) {
    return {{"type", type}, {"body", std::move(body)}};
}

REINS_JSON_FIELDS(Launch, config, run, model_folders, checkpoint, rendezvous, rank, ranks, threads, device,
                  created)
REINS_JSON_FIELDS(Order, action, step, folder)
REINS_JSON_FIELDS(Report, metrics, samples, warnings, details, broken_reward)
REINS_JSON_FIELDS(RankFailure, kind, phase, text)

}  // namespace reins
