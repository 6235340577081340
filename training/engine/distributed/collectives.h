// All communication between ranks. Each collective is numbered, checked against the other ranks' calls before
// any data moves, and reported in the heartbeat. Tensors go over NCCL or Gloo depending on their device, and
// callers do not know which.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "schema/ranks/collective_mismatch.h"

namespace reins {

struct ProcessGroups;

// The connection to another rank broke, most likely because that rank failed.
struct PeerLost : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The indices [begin, end), such as one rank's slice of a batch. The slices of consecutive ranks are
// adjacent.
struct IndexRange {
    int64_t begin = 0;
    int64_t end = 0;

    int64_t size() const { return end - begin; }
};

class Collectives {
public:
    // An asynchronous collective. Do not touch its tensors until it has been waited for.
    class Pending {
    public:
        // Blocks the host until the result is ready, also on CUDA.
        void wait() const;
        // Makes this thread's later work wait for the result. On CUDA only the stream waits; on the CPU this
        // blocks.
        void wait_on_device() const;

    private:
        friend class Collectives;
        struct Work;
        std::shared_ptr<Work> work_;
    };

    // Calls `join`, which blocks until all ranks have connected.
    explicit Collectives(const std::function<ProcessGroups()>& join);
    ~Collectives();

    int rank() const { return rank_; }
    int ranks() const { return ranks_; }
    // This rank's slice of `items`. Slice sizes differ by at most one.
    IndexRange slice_of(int64_t items) const {
        return {items * rank_ / ranks_, items * (rank_ + 1) / ranks_};
    }
    // This rank's slice of items with these costs, chosen so that all ranks get about the same total cost.
    IndexRange balanced_slice(const std::vector<int64_t>& costs) const;

    // Sums over the ranks in place, and blocks until the sum is ready, also on CUDA. In every collective,
    // `site` names the caller, such as "gradients". If the ranks disagree on site, operation, dtype or size,
    // they throw Mismatch.
    void all_reduce(const at::Tensor& tensor, const std::string& site) {
        start_all_reduce(tensor, site).wait();
    }
    Pending start_all_reduce(const at::Tensor& tensor, const std::string& site);
    // Sums `shards`, which is [ranks, size], over the ranks, and writes this rank's row to `local`, [size].
    Pending start_reduce_scatter(at::Tensor local, const at::Tensor& shards, const std::string& site);
    // Fills `all`, which is [ranks, size], with every rank's `local`, [size].
    Pending start_all_gather(const at::Tensor& all, at::Tensor local, const std::string& site);
    // Every rank's bytes, in rank order. Their lengths may differ.
    std::vector<std::string> all_gather(const std::string& bytes, const std::string& site);
    // Moves no data. Detects a rank that has skipped a collective or made an extra one.
    void barrier(const std::string& site);

private:
    // Throws Mismatch unless all ranks are making this call. Returns each rank's `extra`, which may differ.
    std::vector<int64_t> check_same_call(const std::string& call, int64_t extra);
    template <typename Enqueue>
    Pending start(const char* operation, const at::Tensor& tensor, const std::string& site, Enqueue enqueue);

    int rank_ = 0;
    int ranks_ = 1;
    int64_t sequence_ = 0;
    std::unique_ptr<ProcessGroups> groups_;
};

}  // namespace reins
