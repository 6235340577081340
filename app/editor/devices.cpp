#include "app/editor/devices.h"

#include "app/backend/document_fields.h"
#include "app/editor/config_draft.h"

namespace reins::app {

std::set<int> gpus_in_use(const ConfigDraft& draft, const DevicesReply& devices) {
    const Json& chosen = json_at(draft.resolved().document, "devices");
    if (string_at(chosen, "type") == "cpu") return {};
    if (const Json& ids = json_at(chosen, "ids"); ids.is_array()) return ids.get<std::set<int>>();
    const int64_t ranks = number_at(chosen, "ranks").value_or(std::ssize(devices.gpus));
    std::set<int> ids;
    for (const ListedGpu& gpu : devices.gpus) {
        if (std::ssize(ids) < ranks) ids.insert(gpu.id);
    }
    return ids;
}

Json changes_for_gpus(const ConfigDraft& draft, const std::set<int>& ids) {
    if (ids.empty()) return {{"devices.type", "cpu"}, {"devices.ids", nullptr}};
    Json changes = {{"devices.ids", ids}};
    if (draft.value("devices.type") == "cpu") changes["devices.type"] = "cuda";
    if (draft.value("devices.ranks") != "auto") changes["devices.ranks"] = ids.size();
    return changes;
}

}  // namespace reins::app
