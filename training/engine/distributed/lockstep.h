// Keeps the ranks' collectives in step for fully sharded models.
//
// A forward pass needs every rank's shards, but ranks have different numbers of micro-batches. So before each
// forward pass the ranks exchange which model they need, and all run the same one. A rank with no work for
// that model only joins the all-gathers, and contributes zero gradients.
#pragma once

#include <deque>

#include "engine/distributed/gradients.h"
#include "engine/distributed/shards.h"
#include "engine/models/model.h"

namespace reins {

// Does nothing unless a model is registered.
class Lockstep {
public:
    explicit Lockstep(Collectives& collectives) : collectives_(collectives) {}
    Lockstep(const Lockstep&) = delete;
    Lockstep& operator=(const Lockstep&) = delete;

    // All ranks register the same models in the same order, before the first forward pass.
    // `extra_head_parameters` are gathered with the head. A model that is not fully sharded is ignored.
    void register_model(Model& model, const Parameters& extra_head_parameters = {});
    void send_gradients_to(Gradients& gradients) { gradients_ = &gradients; }

    // Collective. Gathers the entire model, whose forward passes then need no communication until finish().
    void gather_full_model(const Model& model);
    // Every rank calls this after its micro-batches, and before any other collective. It keeps serving the
    // other ranks until they have finished too, and then frees all gathered weights.
    void finish();

private:
    class ModelGatherer;
    struct ShardedModel {
        Parameters outer;  // of the first unit and the head
        std::vector<Parameters> inner;
        size_t first_with_gradient = 0;  // an index into `inner`
        const Gatherer* gatherer = nullptr;
    };
    struct GatherRequest {
        int model = -1;  // -1 for none
        bool has_backward = false;

        bool operator==(const GatherRequest&) const = default;
    };

    // Collective. Returns the request that all ranks run next. It is empty if all have finished, and there is
    // none if some rank that has no request yet will have one later.
    std::optional<GatherRequest> choose(std::optional<GatherRequest> request);
    // Serves other ranks' requests until this one is chosen. An empty request returns once no rank has a
    // request left.
    void wait_until_chosen(GatherRequest request);
    void serve_request(const GatherRequest& request);
    void switch_to(int model);
    // Queues the units that the next calls of gather_next() must name. The queue is the same on all ranks.
    void expect_units(const ShardedModel& model, bool has_backward);
    // Also prefetches the following unit, overlapping its all-gather with this unit's computation.
    void gather_next(const Parameters& unit);

    Collectives& collectives_;
    Gradients* gradients_ = nullptr;
    std::deque<ShardedModel> models_;
    std::deque<const Parameters*> expected_;
    std::optional<ShardGather> prefetched_;  // of the first expected unit
    int current_ = -1;                       // the model whose outer parameters are gathered
    bool outer_has_gradient_ = false;
    bool fully_gathered_ = false;
};

}  // namespace reins
