#include "engine/trainer/failure.h"

#include <c10/util/Exception.h>

#include "base/problem.h"
#include "engine/distributed/collectives.h"

namespace reins {

// The CPU's allocator, the driver, cuBLAS and NCCL say so only in their text.
bool is_out_of_memory(const std::exception& error) {
    const auto says = [text = std::string_view(error.what())](const char* words) {
        return text.find(words) != std::string_view::npos;
    };
    return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
           dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
           (dynamic_cast<const InputError*>(&error) == nullptr &&
            (says("can't allocate memory") || says("out of memory") || says("CUBLAS_STATUS_ALLOC_FAILED") ||
             says("Failed to CUDA calloc") || says("Failed to CUDA malloc")));
}

std::string without_stack(const std::exception& error) {
    const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
    return torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
}

RankFailure failure_of(const std::exception& error, const std::string& phase) {
    RankFailure failure{.phase = phase, .text = without_stack(error)};
    if (dynamic_cast<const InputError*>(&error) != nullptr && phase == "load")
        failure.kind = RankFailure::Kind::Refused;
    // NCCL works in the background, so its error can surface in any later wait for the GPU.
    if (dynamic_cast<const PeerLost*>(&error) != nullptr ||
        dynamic_cast<const c10::DistError*>(&error) != nullptr)
        failure.kind = RankFailure::Kind::PeerLost;
    if (const auto* mismatch = dynamic_cast<const Mismatch*>(&error)) {
        failure.kind = RankFailure::Kind::Mismatch;
        failure.odd_rank = mismatch->odd_rank();
    }
    if (is_out_of_memory(error)) {
        failure.kind = RankFailure::Kind::Own;
        const bool in_nccl = failure.text.find("NCCL") != std::string::npos;
        failure.text = c10::str("It ran out of memory", in_nccl ? " in NCCL. " : ". ", memory_advice(phase),
                                " `reins check` lists what else saves memory.");
    }
    return failure;
}

}  // namespace reins
