#include "engine/distributed/gradients.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/variable.h>

#include "engine/distributed/shards.h"

namespace reins {
namespace {

// A post hook also runs when a layer has accumulated its gradient directly, and autograd has none.
class AfterGradient : public torch::autograd::FunctionPostHook {
public:
    explicit AfterGradient(std::function<void()> action) : action_(std::move(action)) {}
    torch::autograd::variable_list operator()(const torch::autograd::variable_list& outputs,
                                              const torch::autograd::variable_list& /*inputs*/) override {
        action_();
        return outputs;
    }

private:
    std::function<void()> action_;
};

}  // namespace

Gradients::Gradients(Parameters parameters, Partition partition, const Backend& backend,
                     Collectives& collectives)
    : parameters_(std::move(parameters)),
      partition_(partition),
      backend_(backend),
      collectives_(collectives) {
    std::ranges::reverse(parameters_);
    std::vector<int64_t> elements;
    std::vector<int64_t> starts = {0};
    for (const auto& parameter : parameters_) {
        elements.push_back(parameter->elements());
        starts.push_back(starts.back() + parameter->master.numel());
    }
    sums_ = parameters_.front()->master.new_zeros({starts.back()});
    for (const IndexRange& members : buckets_of(elements)) {
        Bucket& bucket = buckets_.emplace_back(Bucket{
            .sum = sums_.slice(0, starts[members.begin], starts[members.end]), .members = members.size()});
        if (partition_.sharding == Sharding::None) bucket.rows = bucket.sum.unsqueeze(0);
        if (partition_.sharding == Sharding::Optimizer)
            bucket.rows = sums_.new_zeros({partition_.ranks, bucket.sum.numel()});
        for (int64_t i = members.begin; i < members.end; ++i) {
            Parameter* parameter = parameters_[i].get();
            Entry& entry = entries_[parameter];
            entry.sum = sums_.slice(0, starts[i], starts[i + 1]).view_as(parameter->master);
            if (partition_.sharding == Sharding::Full) continue;
            entry.rows = bucket.rows.narrow(1, starts[i] - starts[members.begin], entry.sum.numel());
            entry.bucket = buckets_.size() - 1;
            if (partition_.sharding == Sharding::None) parameter->gradient = entry.sum;
            entry.accumulator = torch::autograd::impl::grad_accumulator(parameter->value);
            entry.accumulator->add_post_hook(
                std::make_unique<AfterGradient>([this, parameter] { on_gradient_ready(*parameter); }));
        }
    }
}

void Gradients::clear() {
    sums_.zero_();
}

void Gradients::expect_last_backward() {
    in_last_backward_ = true;
    for (Bucket& bucket : buckets_) bucket.awaited = bucket.members;
}

// Every rank sends its buckets in the same order. A bucket with an unused parameter is sent at the end, by
// sum_over_ranks().
void Gradients::on_gradient_ready(const Parameter& parameter) {
    const Entry& entry = entries_.at(&parameter);
    if (const at::Tensor gradient = std::exchange(parameter.value.mutable_grad(), {}); gradient.defined())
        add_to_shards(entry.rows, gradient);
    if (!in_last_backward_) return;
    --buckets_[entry.bucket].awaited;
    while (sent_.size() < buckets_.size() && buckets_[sent_.size()].awaited == 0) send_next_bucket();
}

void Gradients::send_next_bucket() {
    const Bucket& bucket = buckets_[sent_.size()];
    sent_.push_back(partition_.sharding == Sharding::None
                        ? collectives_.start_all_reduce(bucket.sum, "gradients")
                        : collectives_.start_reduce_scatter(bucket.sum, bucket.rows, "gradients"));
}

void Gradients::start_reduce(const Parameters& parameters, const std::vector<at::Tensor>& gradients) {
    finish_reduce();
    std::vector<int64_t> elements(parameters.size());
    std::ranges::transform(parameters, elements.begin(), &Parameter::elements);
    for (const IndexRange& members : buckets_of(elements)) {
        std::vector<int64_t> sizes;
        for (int64_t i = members.begin; i < members.end; ++i) sizes.push_back(parameters[i]->master.numel());
        const at::Tensor local = sums_.new_empty({c10::sum_integers(sizes)});
        const at::Tensor rows = sums_.new_zeros({partition_.ranks, local.numel()});
        const auto columns = rows.split_with_sizes(sizes, 1);
        for (int64_t i = members.begin; i < members.end; ++i) {
            if (gradients[i].defined()) add_to_shards(columns[i - members.begin], gradients[i]);
        }
        in_transit_.push_back(
            {{parameters.begin() + members.begin, parameters.begin() + members.end}, local, rows});
        sent_.push_back(collectives_.start_reduce_scatter(local, rows, "a unit's gradients"));
    }
}

void Gradients::finish_reduce() {
    for (const Collectives::Pending& pending : std::exchange(sent_, {})) pending.wait_on_device();
    for (const InTransit& bucket : std::exchange(in_transit_, {})) {
        int64_t start = 0;
        for (const auto& parameter : bucket.members) {
            of(*parameter).add_(bucket.local.narrow(0, start, parameter->master.numel()));
            start += parameter->master.numel();
        }
    }
}

double Gradients::sum_over_ranks() {
    in_last_backward_ = false;
    if (partition_.sharding == Sharding::Full) finish_reduce();
    while (partition_.sharding != Sharding::Full && sent_.size() < buckets_.size()) send_next_bucket();
    for (const Collectives::Pending& pending : std::exchange(sent_, {})) pending.wait();

    if (partition_.sharding == Sharding::Optimizer) {
        for (const Bucket& bucket : buckets_) bucket.rows.zero_();
    }

    const at::Tensor total = backend_.sum_of_squares(sums_);
    if (partition_.sharding != Sharding::None) collectives_.all_reduce(total, "the gradient's norm");
    return std::sqrt(total.item<double>());
}

}  // namespace reins
