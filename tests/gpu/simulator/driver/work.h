// Device work, which either runs immediately or is captured into a graph.
#pragma once

#include "driver/memory.h"

namespace reins::simulator {

struct Work {
    std::string name;
    int kernels = 1;  // the number of kernels that real CUDA would launch
    // The memory that `run` uses, which must be live. `run` may update its copy of the list.
    std::vector<Span> spans;
    std::function<void(Tick tick, std::vector<Span>& spans)> run;
};

void submit(Work work, int stream = current_stream());

class CapturedGraph {
public:
    // Records what `enqueue` submits on this thread. `sibling`, which may be null, shares its pool.
    CapturedGraph(const std::function<void()>& enqueue, const CapturedGraph* sibling);

    // On the current stream.
    void replay() const;

private:
    std::vector<Work> nodes_;
    int kernels_ = 0;
    std::shared_ptr<GraphPool> pool_;
    size_t first_allocation_ = 0;  // this graph's part of the pool's list
    size_t end_of_allocations_ = 0;
};

// Null unless this thread is capturing.
GraphPool* capturing_pool();
// Throws Misuse if this thread is capturing. The capture then fails even if the caller catches the error.
void refuse_in_capture(const std::string& what);

}  // namespace reins::simulator
