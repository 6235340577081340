// The host's end of a download: `reins send`.
#pragma once

#include "control/download/offer.h"

namespace reins {

// Serves a run's files, or an export that it removes afterwards, until standard input ends. A live run is
// sent as it is now, and reads as stopped.
void send_download(const DownloadSource& source);

}  // namespace reins
