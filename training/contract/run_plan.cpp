#include "contract/run_plan.h"

#include "contract/json_fields.h"

namespace reins {

REINS_JSON_FIELDS(PlannedModel, model, revision, commit, fingerprint)

}  // namespace reins
