// Pipes and socket pairs for talking to a subprocess.
#pragma once

#include <string>

#include "base/files/files.h"

namespace reins {

struct Pipe {
    Descriptor read_end;
    Descriptor write_end;
};

struct SocketPair {
    Descriptor ours;
    Descriptor theirs;
};

// Both throw std::system_error. The descriptors close on exec.
Pipe make_pipe();
SocketPair make_socket_pair();

// Appends one read() to `text`. False at the end of the stream.
bool append_from(int descriptor, std::string& text);

}  // namespace reins
