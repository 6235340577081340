// Mutual exclusion between processes, through a file lock.
#pragma once

#include <fcntl.h>

#include <cerrno>

#include "base/files/files.h"

namespace reins {

// Creates the file if needed. The lock is held until the descriptor closes. On a file system without locks,
// returns an empty descriptor and sets errno.
inline Descriptor wait_for_lock(const fs::path& file) {
    Descriptor opened = open_file(file, O_RDWR | O_CREAT);
    struct flock lock {};
    lock.l_type = F_WRLCK;
    lock.l_whence = SEEK_SET;
    while (::fcntl(opened.get(), F_OFD_SETLKW, &lock) != 0) {
        if (errno != EINTR) return {};
    }
    return opened;
}

}  // namespace reins
