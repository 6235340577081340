#include "driver/work.h"

#include "driver/device.h"
#include "driver/nan_bytes.h"

namespace reins::simulator {
namespace {

struct Capture {
    int stream = kDefaultStream;
    GraphPool* pool = nullptr;
    std::vector<Work> nodes;
    std::string refusal;
};

thread_local Capture* active_capture = nullptr;

void execute(const Work& work, int stream) {
    const Tick tick = begin_work(stream);
    std::vector<Span> spans = work.spans;
    work.run(tick, spans);
    note_accesses(spans, tick, work.name);
}

}  // namespace

void submit(Work work, int stream) {
    if (active_capture != nullptr) {
        if (stream != active_capture->stream) refuse_in_capture(work.name + " on another stream");
        active_capture->nodes.push_back(std::move(work));
        return;
    }
    for (int kernel = 0; kernel < work.kernels; ++kernel) log_event("launch", work.name);
    execute(work, stream);
}

CapturedGraph::CapturedGraph(const std::function<void()>& enqueue, const CapturedGraph* sibling)
    : pool_(sibling != nullptr ? sibling->pool_ : std::make_shared<GraphPool>()),
      first_allocation_(pool_->allocations.size()) {
    refuse_in_capture("another capture");
    if (current_stream() == kDefaultStream) throw Misuse("a graph must be captured on a non-default stream.");
    Capture capture{current_stream(), pool_.get()};
    active_capture = &capture;
    try {
        enqueue();
    } catch (...) {
        active_capture = nullptr;
        throw;
    }
    active_capture = nullptr;
    if (!capture.refusal.empty()) throw Misuse(capture.refusal);
    nodes_ = std::move(capture.nodes);
    end_of_allocations_ = pool_->allocations.size();
    for (const Work& node : nodes_) kernels_ += node.kernels;
    log_event("capture", std::to_string(kernels_));
}

void CapturedGraph::replay() const {
    refuse_in_capture("a replay");
    for (const Work& node : nodes_) {
        for (const Span& span : node.spans) {
            if (span.allocation->bytes) continue;
            throw Misuse("stale address: " + node.name + " in a graph uses a tensor that has been freed.");
        }
    }
    log_event("replay", std::to_string(kernels_));
    // Temporaries keep nothing between replays, and may overlap the outputs of a later graph in the same
    // pool.
    for (size_t index = first_allocation_; index < pool_->allocations.size(); ++index) {
        const Allocation& allocation = *pool_->allocations[index];
        if (allocation.is_freed == (index < end_of_allocations_))
            fill_with_nan(allocation.bytes.get(), allocation.size);
    }
    for (const Work& node : nodes_) execute(node, current_stream());
}

GraphPool* capturing_pool() {
    return active_capture != nullptr ? active_capture->pool : nullptr;
}

void refuse_in_capture(const std::string& what) {
    if (active_capture == nullptr) return;
    active_capture->refusal = what + " is not permitted while a graph is being captured.";
    throw Misuse(active_capture->refusal);
}

}  // namespace reins::simulator
