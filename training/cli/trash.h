// The desktop's trash, as freedesktop.org's Trash specification lays it out.
#pragma once

#include "base/files/files.h"

namespace reins {

// Into the trash of the folder's own file system, from which a file manager restores it. Returns where it is
// now. Nothing is copied or deleted: where there can be no trash, it throws InputError.
fs::path move_to_trash(const fs::path& folder);

}  // namespace reins
