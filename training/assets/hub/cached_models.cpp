#include "assets/hub/cached_models.h"

#include <algorithm>

#include "assets/adapters/adapter_files.h"
#include "assets/hub/hub_cache.h"
#include "assets/models/model_files.h"
#include "assets/models/model_info.h"
#include "base/problem.h"

namespace reins {
namespace {

// Empty if the model has no snapshot.
fs::path listed_snapshot(const HubCache& cache) {
    std::error_code ignored;
    if (const auto commit = cache.commit_of("main"); commit && fs::exists(cache.snapshot(*commit), ignored))
        return cache.snapshot(*commit);
    fs::path newest;
    for (const fs::directory_entry& snapshot : fs::directory_iterator(cache.snapshot(""), ignored)) {
        if (newest.empty() || snapshot.last_write_time(ignored) > fs::last_write_time(newest, ignored))
            newest = snapshot;
    }
    return newest;
}

bool supports_role(const fs::path& folder, ModelRole role) {
    try {
        read_model_info(folder, role);
        return true;
    } catch (const InputError&) {
        return false;
    }
}

CachedModel describe_cached(const std::string& name, const fs::path& folder) {
    try {
        return {name,
                is_adapter(folder)                             ? "adapter"
                : supports_role(folder, ModelRole::Policy)     ? "policy"
                : supports_role(folder, ModelRole::Classifier) ? "classifier"
                                                               : "other",
                contains_weights(folder)};
    } catch (const std::runtime_error&) {
        return {name, "other"};  // one damaged or unreadable model must not hide the rest
    }
}

}  // namespace

std::vector<CachedModel> cached_models() {
    constexpr std::string_view prefix = "models--";
    std::vector<CachedModel> models;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(hub_cache_root(), ignored)) {
        std::string name = entry.path().filename();
        if (!name.starts_with(prefix)) continue;
        name.erase(0, prefix.size());
        if (const size_t owner_end = name.find("--"); owner_end != std::string::npos)
            name.replace(owner_end, 2, "/");
        if (const fs::path folder = listed_snapshot(HubCache(name)); !folder.empty())
            models.push_back(describe_cached(name, folder));
    }
    std::ranges::sort(models, {}, &CachedModel::name);
    return models;
}

}  // namespace reins
