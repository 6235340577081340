#include "engine/backends/cuda/graphs.h"

#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

namespace reins {
namespace {

void wait_stream(c10::Stream later, c10::Stream earlier) {
    c10::Event done(c10::kCUDA);
    done.record(earlier);
    done.block(later);
}

}  // namespace

Graphs::Graphs(c10::Device device)
    : capture_stream_(c10::impl::VirtualGuardImpl(c10::kCUDA).getStreamFromGlobalPool(device)) {}

void Graphs::run(int64_t key, const std::function<void()>& work) {
    if (!captured_.contains(key)) {
        const c10::Stream current =
            c10::impl::VirtualGuardImpl(c10::kCUDA).getStream(capture_stream_.device());
        const c10::StreamGuard on_capture_stream(capture_stream_);
        // cuBLAS initializes itself on first use of a stream and shape, which can fail during capture. So the
        // first run is an eager warm-up.
        if (warm_.insert(key).second) {
            wait_stream(capture_stream_, current);
            work();
            wait_stream(current, capture_stream_);
            return;
        }
        Graph* sibling = captured_.empty() ? nullptr : captured_.begin()->second.get();
        captured_.emplace(key, cuda_runtime().capture(work, sibling));
    }
    captured_.at(key)->replay();
}

}  // namespace reins
