// The desktop's trash, following the freedesktop.org Trash specification.
#pragma once

#include "base/files/files.h"

namespace reins {

// Moves `folder` to the trash of its own file system, where a file manager can restore it, and returns its
// new path. Never copies or deletes: throws InputError if no trash is usable.
fs::path move_to_trash(const fs::path& folder);

}  // namespace reins
