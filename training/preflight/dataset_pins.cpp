// Writes each hub dataset's commit into the run's configuration, so that ranks and resumes read the same
// file.
#include "contract/config_file.h"
#include "contract/eval_sets.h"
#include "hub/dataset_files.h"
#include "preflight/inspection.h"

namespace reins {
namespace {

// Returns false if the file cannot be had.
bool pin_dataset(Inspection& inspection, const std::string& key) {
    const Json* address = find_value(inspection.plan.config, key);
    if (address == nullptr || !address->is_string() || !is_hub_address(address->get<std::string>()))
        return true;
    bool is_there = false;
    inspection.attempt(key, [&] {
        set_value(inspection.plan.config, key,
                  fetch_dataset_file(address->get<std::string>(), inspection.options.on_download).pinned);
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
