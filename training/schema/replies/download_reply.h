// The lines of `reins --host NAME download --json`.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "schema/replies/reply.h"

namespace reins {

enum class DownloadState { Preparing, Copying, Reconnecting, Done };

constexpr auto enum_names(DownloadState /*state*/) {
    return std::array{"preparing", "copying", "reconnecting", "done"};
}

struct DownloadUpdate {
    DownloadState state = DownloadState::Preparing;
    int64_t done_bytes = 0;
    int64_t total_bytes = 0;
    // These are set once the host has listed the files.
    std::string out;       // exists only when the download is done
    std::string partial;   // the hidden folder that holds the files until then
    int step = 0;          // the model's, or the run's last
    bool is_live = false;  // the run is still training on the host
};
REINS_REPLY(DownloadUpdate);

}  // namespace reins
