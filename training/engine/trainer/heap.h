// Controls when a rank returns freed host memory to the system.
#pragma once

#include <cstdint>

namespace reins {

class Heap {
public:
    // Each update allocates the same large tensors, so keeping their pages avoids page faults. A sharded run
    // should not keep them: it is short of memory, and gathered tensors would fragment the heap.
    explicit Heap(bool keeps_pages);

    // Fragmentation accumulates from step to step. This trims the heap once it has grown.
    void after_command();

private:
    bool keeps_pages_;
    bool is_trimmed_ = false;
    int64_t needed_pages_ = 0;  // the most resident pages after a command that started on a trimmed heap
};

}  // namespace reins
