#include "cli/fetch.h"

#include "cli/terminal.h"

namespace reins {

DownloadProgress download_bar() {
    return [bar = std::make_shared<std::optional<Terminal>>()](const std::string& file, int64_t done,
                                                               int64_t total) {
        (*bar ? **bar : bar->emplace()).show(Download{file, done, total});
        return true;
    };
}

fs::path fetch_with_progress(const std::string& key, const PlannedModel& model, Fetch what) {
    return with_setting_key(key, [&] { return fetch_pinned(model, what, download_bar()).folder; });
}

}  // namespace reins
