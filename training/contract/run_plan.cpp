#include "contract/run_plan.h"

#include "contract/json_fields.h"

namespace reins {

REINS_JSON_FIELDS(PlannedModel, model, revision, commit, fingerprint)

std::string model_setting(const std::string& key) {
    return key.find('.') == std::string::npos ? key + ".model" : key;
}

}  // namespace reins
