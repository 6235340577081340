// Writes each hub dataset's commit into the run's configuration, so that ranks and resumes read the same
// file.
#include "assets/hub/dataset_files.h"
#include "control/preflight/inspection.h"
#include "schema/config/config_file.h"
#include "schema/config/eval_sets.h"

namespace reins {
namespace {

// Returns false if the files cannot be fetched.
bool pin_dataset(Inspection& inspection, const std::string& key) {
    const Json* configured = find_value(inspection.plan.config, key);
    if (configured == nullptr || configured->is_null()) return true;
    bool is_available = false;
    inspection.attempt(key, [&] {
        Json source = *configured;
        for (Json& part : source) {
            if (!is_hub_address(part.get<std::string>())) continue;
            part = find_dataset_files(part, key != "data.train", inspection.options.on_download).pinned;
        }
        set_value(inspection.plan.config, key, source);
        is_available = true;
    });
    return is_available;
}

}  // namespace

// A dataset that fails is removed from the configuration, so that no later check waits for the hub again.
void pin_datasets(Inspection& inspection) {
    Json& document = inspection.plan.config;
    for (const char* key : {"data.train", "data.eval"}) {
        if (!pin_dataset(inspection, key)) set_value(document, key, nullptr);
    }
    for (const Config& set : inspection.config.eval_sets) {
        if (!pin_dataset(inspection, std::string(kEvalSetPrefix) + set.name + ".data"))
            document["eval"]["sets"].erase(set.name);
    }
    inspection.config = typed_config(document);
}

}  // namespace reins
