// The float32 gradients of a fixed list of parameters, summed over micro-batches and ranks. Buckets are
// reduced while the backward pass is still running. With sharding, each rank ends up with only its own
// shards.
#pragma once

#include <map>

#include "engine/backends/backend.h"
#include "engine/distributed/collectives.h"
#include "engine/models/parameter.h"

namespace reins {

class Gradients {
public:
    // Except with full sharding, installs hooks that collect each parameter's gradient during the backward
    // pass.
    Gradients(Parameters parameters, Partition partition, const Backend& backend, Collectives& collectives);
    Gradients(const Gradients&) = delete;
    Gradients& operator=(const Gradients&) = delete;

    // Has the shape of `parameter.master`.
    const at::Tensor& of(const Parameter& parameter) const { return entries_.at(&parameter).sum; }

    // The gradients must be zero when an update begins.
    void clear();
    // Announces this rank's last backward pass of the update, so that each bucket is reduced as soon as it is
    // complete.
    void expect_last_backward();
    // For full sharding; collective. Reduce-scatters unsharded gradients, where an undefined tensor counts as
    // zeros. The communication overlaps with the next unit, and the result is added by the next
    // start_reduce() or finish_reduce().
    void start_reduce(const Parameters& parameters, const std::vector<at::Tensor>& gradients);
    void finish_reduce();
    // Every rank calls this once per update, even if it had no samples. Returns the norm of the summed
    // gradient.
    double sum_over_ranks();

private:
    struct Entry {
        at::Tensor sum;
        at::Tensor rows;  // its columns of the bucket's `rows`
        size_t bucket = 0;
        std::shared_ptr<torch::autograd::Node> accumulator;  // held to keep its hook alive
    };
    struct Bucket {
        at::Tensor sum;   // this rank's shard of the reduced gradient
        at::Tensor rows;  // [shards, size]: the local gradient; without sharding, the one row is `sum`
        int64_t members = 0;
        int64_t awaited = 0;  // members whose gradient the last backward pass has not produced yet
    };

    // A bucket that start_reduce() has sent.
    struct InTransit {
        Parameters members;
        at::Tensor local;
        at::Tensor rows;
    };

    void on_gradient_ready(const Parameter& parameter);
    void send_next_bucket();

    Parameters parameters_;
    Partition partition_;
    const Backend& backend_;
    Collectives& collectives_;
    at::Tensor sums_;
    std::map<const Parameter*, Entry> entries_;
    std::vector<Bucket> buckets_;  // from the last parameter to the first, in backward order
    std::vector<InTransit> in_transit_;
    std::vector<Collectives::Pending> sent_;  // for both `buckets_` and `in_transit_`
    bool in_last_backward_ = false;
};

}  // namespace reins
