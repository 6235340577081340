#include "engine/trainer/failure.h"

#include <c10/util/Exception.h>

#include "base/problem.h"
#include "engine/distributed/collectives.h"

namespace reins {

// The CPU allocator, the driver, cuBLAS and NCCL report running out of memory only in the message text.
bool is_out_of_memory(const std::exception& error) {
    const auto mentions = [text = std::string_view(error.what())](const char* phrase) {
        return text.find(phrase) != std::string_view::npos;
    };
    return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
           dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
           (dynamic_cast<const InputError*>(&error) == nullptr &&
            (mentions("can't allocate memory") || mentions("out of memory") ||
             mentions("CUBLAS_STATUS_ALLOC_FAILED") || mentions("Failed to CUDA calloc") ||
             mentions("Failed to CUDA malloc")));
}

std::string without_stack(const std::exception& error) {
    const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
    return torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
}

RankFailure failure_of(const std::exception& error, const std::string& phase) {
    RankFailure failure{.phase = phase, .text = without_stack(error)};
    if (dynamic_cast<const InputError*>(&error) != nullptr && phase == "load")
        failure.kind = RankFailure::Kind::Refused;
    // NCCL is asynchronous, so its error can surface in any later synchronization with the GPU.
    if (dynamic_cast<const PeerLost*>(&error) != nullptr ||
        dynamic_cast<const c10::DistError*>(&error) != nullptr)
        failure.kind = RankFailure::Kind::PeerLost;
    if (const auto* mismatch = dynamic_cast<const CollectiveMismatch*>(&error)) {
        failure.kind = RankFailure::Kind::CollectiveMismatch;
        failure.outlier_rank = mismatch->outlier_rank();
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
