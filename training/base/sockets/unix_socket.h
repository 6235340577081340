// Unix domain sockets, addressed by path.
#pragma once

#include "base/files/files.h"

namespace reins {

// Listens without blocking, at a socket that only this user can open. Throws std::system_error.
Descriptor listen_on_unix(const fs::path& path);
// Returns an empty descriptor, with the cause in errno, if no connection is made.
Descriptor connect_unix(const fs::path& path, bool blocking);

}  // namespace reins
