#include "engine/models/output_head.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "engine/models/saved_state.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

at::Tensor all_logits(const Backend& backend, const at::Tensor& hidden, const at::Tensor& matrix) {
    heartbeat::tick();
    return backend.matmul({{hidden.to(matrix.scalar_type()), matrix.t()}}, at::kFloat);
}

struct Chunk {
    at::Tensor logprobs;  // of the targets
    at::Tensor entropy;
    // softmax - one_hot(targets): the gradient of -logprobs with respect to the scaled logits.
    at::Tensor logit_gradients;
};

Chunk score_chunk(const Backend& backend, const at::Tensor& hidden, const at::Tensor& matrix,
                  const at::Tensor& targets, double temperature, bool with_gradients) {
    const at::Tensor logits = all_logits(backend, hidden, matrix);
    const at::Tensor target_values = logits.gather(1, targets.unsqueeze(1)).squeeze(1);
    at::Tensor logit_gradients;
    if (with_gradients)
        logit_gradients = matrix.scalar_type() == at::kFloat ? logits : matrix.new_empty(logits.sizes());
    const SoftmaxStats softmax = backend.softmax(logits, temperature, logit_gradients);
    const at::Tensor logprobs = softmax.logprobs_of(target_values);
    if (with_gradients)
        logit_gradients.scatter_(1, targets.unsqueeze(1),
                                 logprobs.expm1().to(logit_gradients.scalar_type()).unsqueeze(1));
    return {logprobs, softmax.entropy, logit_gradients};
}

struct HeadCall {
    const Backend* backend;
    at::Tensor matrix;
    at::Tensor targets;
    double temperature;
    int64_t chunk_rows;
    const Parameter* weight;
};

// HeadCall without the tensors that autograd saves and frees.
struct SavedHeadCall {
    const Backend& backend;
    double temperature;
    int64_t chunk_rows;
    at::Tensor sum;  // the weight's gradient accumulator, if it has one
};

// d logprob / d hidden is computed in the forward pass, and the backward pass only scales it, so a frozen
// head never recomputes logits. A trained head keeps the last chunk's logit gradients and recomputes the
// rest.
struct TargetLogprobs : torch::autograd::Function<TargetLogprobs> {
    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& hidden,
                              const at::Tensor& /*weight*/, const HeadCall& call) {
        const auto hiddens = hidden.split(call.chunk_rows);
        const auto targets = call.targets.split(call.chunk_rows);
        std::vector<at::Tensor> logprobs;
        std::vector<at::Tensor> hidden_gradients;
        at::Tensor last_gradients;
        for (size_t i = 0; i < hiddens.size(); ++i) {
            const Chunk chunk =
                score_chunk(*call.backend, hiddens[i], call.matrix, targets[i], call.temperature, true);
            logprobs.push_back(chunk.logprobs);
            hidden_gradients.push_back(
                call.backend->matmul({{chunk.logit_gradients, call.matrix}}, at::kFloat));
            if (i + 1 == hiddens.size() && call.weight->trained()) last_gradients = chunk.logit_gradients;
        }
        context->save_for_backward(
            {at::cat(hidden_gradients), hidden, call.matrix, call.targets, last_gradients});
        SavedState<SavedHeadCall>::put(
            context, {*call.backend, call.temperature, call.chunk_rows, call.weight->gradient});
        return at::cat(logprobs);
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& grad_outputs) {
        const auto saved = context->get_saved_variables();
        const auto& [backend, temperature, chunk_rows, sum] = SavedState<SavedHeadCall>::get(context);
        const at::Tensor scales = (grad_outputs[0] / -temperature).unsqueeze(1);
        if (!saved[4].defined()) return {saved[0] * scales, at::Tensor(), at::Tensor()};

        const at::Tensor& matrix = saved[2];
        const auto hiddens = saved[1].split(chunk_rows);
        const auto weighted = (saved[1] * scales).to(matrix.scalar_type()).split(chunk_rows);
        const auto targets = saved[3].split(chunk_rows);
        const at::Tensor grad_weight =
            sum.defined() ? at::Tensor() : matrix.new_zeros(matrix.sizes(), at::kFloat);
        for (size_t i = 0; i < hiddens.size(); ++i) {
            const at::Tensor logit_gradients =
                i + 1 == hiddens.size()
                    ? saved[4]
                    : score_chunk(backend, hiddens[i], matrix, targets[i], temperature, true).logit_gradients;
            backend.accumulate_matmul(sum.defined() ? sum : grad_weight, {logit_gradients.t(), weighted[i]});
        }
        return {saved[0] * scales, grad_weight, at::Tensor()};
    }
};

}  // namespace

OutputHead::OutputHead(std::shared_ptr<Parameter> weight, const Placement& placement, Centre centre,
                       std::optional<int64_t> chunk_rows)
    : backend_(&placement.backend()),
      weight_(std::move(weight)),
      compute_dtype_(placement.compute_dtype),
      chunk_rows_(chunk_rows.value_or(
          std::max<int64_t>(1, chunk_logits(placement.device.is_cpu()) / weight_->shape.front()))),
      centre_(centre) {}

const at::Tensor& OutputHead::matrix() const {
    if (weight_->head_matrix.defined()) return weight_->head_matrix;
    const at::Tensor weight = weight_->value.detach();
    if (compute_dtype_ == at::kFloat || centre_ == Centre::No)
        return weight_->head_matrix = weight.to(compute_dtype_);
    // Any row near the mean works, so about a thousand rows are enough to estimate it.
    const at::Tensor sampled_rows =
        weight.slice(0, 0, std::nullopt, std::max<int64_t>(1, weight.size(0) / 1024));
    return weight_->head_matrix =
               backend_->subtract_row(weight, sampled_rows.mean(0, false, at::kFloat), compute_dtype_);
}

void OutputHead::refresh() {
    if (weight_->trained()) weight_->head_matrix.reset();
}

at::Tensor OutputHead::logits(const at::Tensor& hidden) const {
    return all_logits(*backend_, hidden.detach(), matrix());
}

TokenScores OutputHead::score(const at::Tensor& hidden, const at::Tensor& targets, double temperature) const {
    if (at::GradMode::is_enabled()) {
        return {TargetLogprobs::apply(
            hidden, weight_->value,
            HeadCall{backend_, matrix(), targets, temperature, chunk_rows_, weight_.get()})};
    }
    const auto hiddens = hidden.split(chunk_rows_);
    const auto chunk_targets = targets.split(chunk_rows_);
    std::vector<at::Tensor> target_values;
    std::vector<at::Tensor> entropy;
    for (size_t i = 0; i < hiddens.size(); ++i) {
        const Chunk chunk =
            score_chunk(*backend_, hiddens[i], matrix(), chunk_targets[i], temperature, false);
        target_values.push_back(chunk.logprobs);
        entropy.push_back(chunk.entropy);
    }
    return {at::cat(target_values), at::cat(entropy)};
}

}  // namespace reins
