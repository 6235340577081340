// One process at a time, by a lock on a file.
#pragma once

#include <fcntl.h>

#include <cerrno>

#include "base/files/files.h"

namespace reins {

// Makes the file if need be. The lock is held until the descriptor closes. It is empty, with errno set, on a
// file system that has no locks.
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
