#include "cli/fetch.h"

#include "cli/terminal.h"

namespace reins {

fs::path fetch_with_progress(const std::string& key, const PlannedModel& model, Fetch what) {
    Terminal terminal;
    return blaming(key, [&] {
        return fetch_pinned(model, what,
                            [&](const std::string& file, int64_t done, int64_t total) {
                                terminal.show(Download{file, done, total});
                                return true;
                            })
            .folder;
    });
}

}  // namespace reins
