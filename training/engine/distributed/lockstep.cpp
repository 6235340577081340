#include "engine/distributed/lockstep.h"

#include <ATen/ATen.h>

#include "formats/tensors/nf4.h"

namespace reins {
namespace {

void free_gathered(const Parameters& parameters) {
    for (const auto& parameter : parameters) {
        parameter->value.reset();
        parameter->nf4_scales.reset();
        parameter->head_matrix.reset();
    }
}

std::vector<TensorShard> shards_of(const Parameters& parameters) {
    std::vector<TensorShard> shards;
    for (const auto& parameter : parameters) {
        const int64_t elements = parameter->elements();
        shards.push_back({parameter->value_shard, elements});
        // Each byte holds two codes.
        if (parameter->scales_shard.defined())
            shards.push_back({parameter->scales_shard, (2 * elements + kNf4Block - 1) / kNf4Block});
    }
    return shards;
}

void assign_gathered(const Parameters& parameters, const std::vector<at::Tensor>& tensors) {
    auto gathered = tensors.begin();
    for (const auto& parameter : parameters) {
        parameter->value = (gathered++)->view(parameter->shape).detach().requires_grad_(parameter->trained());
        if (parameter->scales_shard.defined()) parameter->nf4_scales = *gathered++;
    }
}

}  // namespace

class Lockstep::ModelGatherer : public Gatherer {
public:
    ModelGatherer(Lockstep& lockstep, int model) : lockstep_(lockstep), model_(model) {}

    void begin_forward(bool has_backward) override {
        TORCH_CHECK(!lockstep_.fully_gathered_ || (model_ == lockstep_.current_ && !has_backward),
                    "While a model is fully gathered, only that model's forward pass can run.");
        if (!lockstep_.fully_gathered_) lockstep_.wait_until_chosen({model_, has_backward});
    }
    Peers serve_peers() override {
        if (lockstep_.fully_gathered_) return Peers::Independent;
        const std::optional<GatherRequest> chosen = lockstep_.choose(std::nullopt);
        if (chosen) lockstep_.serve_request(*chosen);
        return chosen ? Peers::Served : Peers::Idle;
    }
    void gather(const Parameters& unit) override {
        if (!lockstep_.fully_gathered_) lockstep_.gather_next(unit);
    }
    void release(const Parameters& unit) override {
        if (!lockstep_.fully_gathered_) free_gathered(unit);
    }
    void reduce(const Parameters& trained, const std::vector<at::Tensor>& gradients) override {
        lockstep_.gradients_->start_reduce(trained, gradients);
    }

private:
    Lockstep& lockstep_;
    int model_;
};

void Lockstep::register_model(Model& model, const Parameters& extra_head_parameters) {
    if (model.placement.partition.sharding != Sharding::Full) return;
    model.gatherer = std::make_shared<ModelGatherer>(*this, static_cast<int>(models_.size()));
    ShardedModel& registered = models_.emplace_back(
        ShardedModel{.outer = model.units.front().parameters, .gatherer = model.gatherer.get()});
    bool has_gradient = !filter_trained(registered.outer).empty();
    for (const Unit& unit : std::span(model.units).subspan(1)) {
        registered.inner.push_back(unit.parameters);
        has_gradient = has_gradient || !filter_trained(unit.parameters).empty();
        if (!has_gradient) ++registered.first_with_gradient;
    }
    for (const Parameters& more : {model.head_parameters, extra_head_parameters})
        registered.outer.insert(registered.outer.end(), more.begin(), more.end());
}

void Lockstep::expect_units(const ShardedModel& model, bool has_backward) {
    for (const Parameters& unit : model.inner) expected_.push_back(&unit);
    for (size_t unit = model.inner.size(); has_backward && unit-- > model.first_with_gradient;)
        expected_.push_back(&model.inner[unit]);
}

void Lockstep::gather_next(const Parameters& unit) {
    TORCH_CHECK(!expected_.empty() && *expected_.front() == unit, "A sharded unit ran out of order.");
    const auto start = [&] {
        prefetched_.emplace(shards_of(*expected_.front()), collectives_, "a unit's weights");
    };
    if (!prefetched_) start();
    assign_gathered(unit, std::exchange(prefetched_, {}).value().finish());
    expected_.pop_front();
    if (!expected_.empty()) start();
}

void Lockstep::switch_to(int model) {
    if (model == current_) return;
    if (current_ >= 0) {
        const Parameters trained = std::exchange(outer_has_gradient_, false)
                                       ? filter_trained(models_[current_].outer)
                                       : Parameters();
        std::vector<at::Tensor> gradients(trained.size());
        std::ranges::transform(trained, gradients.begin(),
                               [](const auto& parameter) { return parameter->value.grad(); });
        free_gathered(models_[current_].outer);
        if (!trained.empty()) {
            gradients_->start_reduce(trained, gradients);
            gradients_->finish_reduce();  // too large to keep
        }
    }
    current_ = model;
    if (model < 0) return;
    const Parameters& outer = models_[model].outer;
    assign_gathered(outer,
                    all_gather_bucketed(shards_of(outer), collectives_, "a model's embeddings and head"));
}

void Lockstep::serve_request(const GatherRequest& request) {
    const ShardedModel& model = models_[request.model];
    for (const Parameters& unit : model.inner) {
        gather_next(unit);
        free_gathered(unit);
    }
    for (size_t unit = model.inner.size(); request.has_backward && unit-- > model.first_with_gradient;) {
        gather_next(model.inner[unit]);
        free_gathered(model.inner[unit]);
        const Parameters trained = filter_trained(model.inner[unit]);
        gradients_->start_reduce(trained, std::vector<at::Tensor>(trained.size()));
    }
}

// The lowest model index goes first, so that lagging ranks catch up with those that request a later model.
std::optional<Lockstep::GatherRequest> Lockstep::choose(std::optional<GatherRequest> request) {
    TORCH_CHECK(expected_.empty(), "A sharded forward pass began before the previous one had ended.");
    const std::string later = "later";
    const std::vector<std::string> texts =
        collectives_.all_gather(request ? c10::str(request->has_backward ? "+" : "-", request->model) : later,
                                "the choice of the next model");
    GatherRequest chosen;
    for (const std::string& text : texts) {
        if (text == later) continue;
        const GatherRequest peer_request{std::stoi(text.substr(1)), text.starts_with('+')};
        if (peer_request.model >= 0 && (chosen.model < 0 || peer_request.model < chosen.model))
            chosen = peer_request;
    }
    if (chosen.model < 0 && std::ranges::count(texts, later) > 0) return std::nullopt;
    switch_to(chosen.model);
    outer_has_gradient_ = outer_has_gradient_ || chosen.has_backward;
    if (chosen.model >= 0) expect_units(models_[chosen.model], chosen.has_backward);
    return chosen;
}

void Lockstep::wait_until_chosen(GatherRequest request) {
    for (auto chosen = choose(request); chosen != request; chosen = choose(request)) {
        if (chosen) serve_request(*chosen);
    }
}

void Lockstep::gather_full_model(const Model& model) {
    if (!model.gatherer) return;
    const auto found = std::ranges::find(models_, model.gatherer.get(), &ShardedModel::gatherer);
    switch_to(static_cast<int>(found - models_.begin()));
    expect_units(*found, false);
    for (const Parameters& unit : found->inner) gather_next(unit);
    fully_gathered_ = true;
}

void Lockstep::finish() {
    if (std::exchange(fully_gathered_, false)) {
        std::ranges::for_each(models_[current_].inner, free_gathered);
        switch_to(-1);
    } else if (!models_.empty()) {
        wait_until_chosen({});
    }
}

}  // namespace reins
