// The one door to the other ranks. Each collective is numbered, agreed on before any data moves, and shown in
// the heartbeat. Tensors go over NCCL or Gloo by their device; nothing above this class knows which.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "schema/ranks/collective_mismatch.h"

namespace reins {

struct Groups;

// The connection to another rank broke, most likely because that rank failed.
struct PeerLost : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The items [begin, end) that fall to one rank. Shares follow each other.
struct Share {
    int64_t begin = 0;
    int64_t end = 0;

    int64_t size() const { return end - begin; }
};

class Collectives {
public:
    // A collective that runs in the background. Its tensors must be left alone until it has been awaited.
    class Pending {
    public:
        // Returns when the result is there, also on CUDA.
        void wait() const;
        // Orders this thread's later work after the result. On CUDA it returns at once, and on the CPU it
        // waits.
        void await_on_device() const;

    private:
        friend class Collectives;
        struct Work;
        std::shared_ptr<Work> work_;
    };

    // Returns when `join` has: all ranks have met.
    explicit Collectives(const std::function<Groups()>& join);
    ~Collectives();

    int rank() const { return rank_; }
    int ranks() const { return ranks_; }
    // Sizes differ by one at most.
    Share share_of(int64_t items) const { return {items * rank_ / ranks_, items * (rank_ + 1) / ranks_}; }
    // Of items that cost this much each, so that the ranks have about the same work.
    Share balanced_share(const std::vector<int64_t>& costs) const;

    // `site` names the caller, as in "gradients". Ranks that differ in it, or in operation, type or size,
    // throw Mismatch. Sums in place. It returns when the sum is there, also on CUDA.
    void all_reduce(const at::Tensor& tensor, const std::string& site) {
        start_all_reduce(tensor, site).wait();
    }
    Pending start_all_reduce(const at::Tensor& tensor, const std::string& site);
    // Sums `pieces`, which is [ranks, size], over the ranks, and leaves this rank's row in `own`.
    Pending start_reduce_scatter(at::Tensor own, const at::Tensor& pieces, const std::string& site);
    // Fills [ranks, size] with every rank's [size].
    Pending start_all_gather(const at::Tensor& all, at::Tensor own, const std::string& site);
    // Every rank's bytes, in rank order. Their lengths may differ.
    std::vector<std::string> all_gather(const std::string& bytes, const std::string& site);
    // Moves nothing. A rank that has left out a collective, or has one more, is found out here.
    void check_in(const std::string& site);

private:
    // Returns each rank's `extra`, which need not agree.
    std::vector<int64_t> agree(const std::string& call, int64_t extra);
    template <typename Enqueue>
    Pending start(const char* operation, const at::Tensor& tensor, const std::string& site, Enqueue enqueue);

    int rank_ = 0;
    int ranks_ = 1;
    int64_t sequence_ = 0;
    std::unique_ptr<Groups> groups_;
};

}  // namespace reins
