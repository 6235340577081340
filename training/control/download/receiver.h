// This machine's end of a download. It reconnects when the link drops, and continues where it stopped.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "control/download/offer.h"
#include "schema/hosts/hosts.h"
#include "schema/replies/download_reply.h"

namespace reins {

struct DownloadRequest {
    SavedHost host;
    DownloadSource source;
    // By default, a run goes into the runs folder, and a model into the working folder.
    std::optional<fs::path> out;
    std::chrono::seconds timeout;  // how long it keeps reconnecting without receiving anything
};

// Returns 0, or the exit status of the host's end, which has printed its error. Throws HostFailure if the
// host stays unreachable.
int receive_download(const DownloadRequest& request,
                     const std::function<void(const DownloadUpdate&)>& on_update);

}  // namespace reins
