#include "schema/run/run_plan.h"

namespace reins {

void to_json(Json& json, const PlannedModel& value) {
    json = {{"model", value.model},
            {"revision", value.revision},
            {"commit", value.commit},
            {"fingerprint", value.fingerprint},
            {"files", value.files}};
}

void from_json(const Json& json, PlannedModel& value) {
    value = {json.at("model"), json.at("revision"), json.at("commit"), json.at("fingerprint"),
             json.value("files", std::map<std::string, std::string>())};
}

std::string model_setting(const std::string& key) {
    return key == "policy" || key.ends_with(']') ? key + ".model" : key;
}

}  // namespace reins
