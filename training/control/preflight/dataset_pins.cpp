// Writes each hub dataset's commit into the run's configuration, so that ranks and resumes read the same
// file.
#include "assets/hub/dataset_files.h"
#include "control/preflight/inspection.h"
#include "schema/config/config_file.h"
#include "schema/config/eval_sets.h"

namespace reins {
namespace {

// Returns false if the files cannot be had.
bool pin_dataset(Inspection& inspection, const std::string& key) {
    const Json* given = find_value(inspection.plan.config, key);
    if (given == nullptr || given->is_null()) return true;
    bool is_there = false;
    inspection.attempt(key, [&] {
        Json source = *given;
        for (Json& part : source) {
            if (!is_hub_address(part.get<std::string>())) continue;
            part = find_dataset_files(part, key != "data.train", inspection.options.on_download).pinned;
        }
        set_value(inspection.plan.config, key, source);
        is_there = true;
    });
    return is_there;
}

}  // namespace

// What has failed is taken out, so that no later check waits for the hub again.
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
