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

std::vector<Piece> pieces_of(const Parameters& parameters) {
    std::vector<Piece> pieces;
    for (const auto& parameter : parameters) {
        const int64_t elements = parameter->elements();
        pieces.push_back({parameter->value_piece, elements});
        // Each byte holds two codes.
        if (parameter->scales_piece.defined())
            pieces.push_back({parameter->scales_piece, (2 * elements + kNf4Block - 1) / kNf4Block});
    }
    return pieces;
}

void place_gathered(const Parameters& parameters, const std::vector<at::Tensor>& wholes) {
    auto whole = wholes.begin();
    for (const auto& parameter : parameters) {
        parameter->value = (whole++)->view(parameter->shape).detach().requires_grad_(parameter->trained());
        if (parameter->scales_piece.defined()) parameter->nf4_scales = *whole++;
    }
}

}  // namespace

class Lockstep::Member : public Gatherer {
public:
    Member(Lockstep& lockstep, int model) : lockstep_(lockstep), model_(model) {}

    void begin_pass(bool has_backward) override {
        TORCH_CHECK(!lockstep_.holds_ || (model_ == lockstep_.current_ && !has_backward),
                    "Only the held model can run.");
        if (!lockstep_.holds_) lockstep_.await_turn({model_, has_backward});
    }
    void gather(const Parameters& unit) override {
        if (!lockstep_.holds_) lockstep_.gather_next(unit);
    }
    void release(const Parameters& unit) override {
        if (!lockstep_.holds_) free_gathered(unit);
    }
    void reduce(const Parameters& trained, const std::vector<at::Tensor>& gradients) override {
        lockstep_.gradients_->add_whole(trained, gradients);
    }

private:
    Lockstep& lockstep_;
    int model_;
};

void Lockstep::enrol(Model& model, const Parameters& beside_head) {
    if (model.placement.partition.sharding != Sharding::Full) return;
    model.gatherer = std::make_shared<Member>(*this, static_cast<int>(models_.size()));
    Enrolled& enrolled = models_.emplace_back(
        Enrolled{.outer = model.units.front().parameters, .gatherer = model.gatherer.get()});
    bool has_gradient = !trained_among(enrolled.outer).empty();
    for (const Unit& unit : std::span(model.units).subspan(1)) {
        enrolled.inner.push_back(unit.parameters);
        has_gradient = has_gradient || !trained_among(unit.parameters).empty();
        if (!has_gradient) ++enrolled.first_with_gradient;
    }
    for (const Parameters& more : {model.head_parameters, beside_head})
        enrolled.outer.insert(enrolled.outer.end(), more.begin(), more.end());
}

void Lockstep::expect(const Enrolled& model, bool has_backward) {
    for (const Parameters& unit : model.inner) expected_.push_back(&unit);
    for (size_t unit = model.inner.size(); has_backward && unit-- > model.first_with_gradient;)
        expected_.push_back(&model.inner[unit]);
}

void Lockstep::gather_next(const Parameters& unit) {
    TORCH_CHECK(!expected_.empty() && *expected_.front() == unit, "A sharded unit ran out of its turn.");
    const auto start = [&] {
        prefetched_.emplace(pieces_of(*expected_.front()), collectives_, "a unit's weights");
    };
    if (!prefetched_) start();
    place_gathered(unit, std::exchange(prefetched_, {}).value().finish());
    expected_.pop_front();
    if (!expected_.empty()) start();
}

void Lockstep::switch_to(int model) {
    if (model == current_) return;
    if (current_ >= 0) {
        const Parameters trained =
            std::exchange(outer_has_gradient_, false) ? trained_among(models_[current_].outer) : Parameters();
        std::vector<at::Tensor> gradients(trained.size());
        std::ranges::transform(trained, gradients.begin(),
                               [](const auto& parameter) { return parameter->value.grad(); });
        free_gathered(models_[current_].outer);
        if (!trained.empty()) {
            gradients_->add_whole(trained, gradients);
            gradients_->finish_whole();  // too large to keep
        }
    }
    current_ = model;
    if (model < 0) return;
    const Parameters& outer = models_[model].outer;
    place_gathered(outer, gather_whole(pieces_of(outer), collectives_, "a model's embeddings and head"));
}

void Lockstep::follow(const Wish& wish) {
    const Enrolled& model = models_[wish.model];
    for (const Parameters& unit : model.inner) {
        gather_next(unit);
        free_gathered(unit);
    }
    for (size_t unit = model.inner.size(); wish.has_backward && unit-- > model.first_with_gradient;) {
        gather_next(model.inner[unit]);
        free_gathered(model.inner[unit]);
        const Parameters trained = trained_among(model.inner[unit]);
        gradients_->add_whole(trained, std::vector<at::Tensor>(trained.size()));
    }
}

// The earliest model goes first, so ranks that lag catch up with those that want a later one.
void Lockstep::await_turn(Wish wish) {
    TORCH_CHECK(expected_.empty(), "A sharded pass began before the last one had ended.");
    while (true) {
        Wish chosen;
        for (const std::string& text : collectives_.all_gather(
                 c10::str(wish.has_backward ? "+" : "-", wish.model), "the choice of a pass")) {
            const Wish theirs{std::stoi(text.substr(1)), text.starts_with('+')};
            if (theirs.model >= 0 && (chosen.model < 0 || theirs.model < chosen.model)) chosen = theirs;
        }
        switch_to(chosen.model);
        outer_has_gradient_ = outer_has_gradient_ || chosen.has_backward;
        if (chosen.model >= 0) expect(models_[chosen.model], chosen.has_backward);
        if (chosen == wish) return;
        follow(chosen);
    }
}

void Lockstep::hold(const Model& model) {
    if (!model.gatherer) return;
    const auto found = std::ranges::find(models_, model.gatherer.get(), &Enrolled::gatherer);
    switch_to(static_cast<int>(found - models_.begin()));
    expect(*found, false);
    for (const Parameters& unit : found->inner) gather_next(unit);
    holds_ = true;
}

void Lockstep::finish() {
    if (std::exchange(holds_, false)) {
        std::ranges::for_each(models_[current_].inner, free_gathered);
        switch_to(-1);
    } else if (!models_.empty()) {
        await_turn({});
    }
}

}  // namespace reins
