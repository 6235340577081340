#include "models/output_head.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "contract/pulse.h"

namespace reins {
namespace {

at::Tensor all_logprobs(const at::Tensor& hidden, const at::Tensor& matrix, double temperature) {
    at::Tensor logits = at::mm(hidden.to(matrix.scalar_type()), matrix.t()).to(at::kFloat);
    if (temperature != 1) logits.div_(temperature);
    pulse::tick();
    return logits.log_softmax(-1);
}

// The gradient of the targets' log-probabilities by the scaled logits: one-hot less softmax. It uses up
// `logprobs`.
at::Tensor logit_slopes(const at::Tensor& logprobs, const at::Tensor& targets, at::ScalarType type) {
    return logprobs.exp_().neg_().scatter_(1, targets.unsqueeze(1), 1.0, "add").to(type);
}

struct HeadCall {
    at::Tensor matrix;
    at::Tensor targets;
    double temperature;
    int64_t chunk_rows;
};

// Keeps the first chunk's slopes for the backward pass, and computes the others again there.
struct TargetLogprobs : torch::autograd::Function<TargetLogprobs> {
    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& hidden,
                              const at::Tensor& /*weight*/, const HeadCall& call) {
        const auto hiddens = hidden.split(call.chunk_rows);
        const auto targets = call.targets.split(call.chunk_rows);
        std::vector<at::Tensor> picked;
        at::Tensor first_slopes;
        for (size_t i = 0; i < hiddens.size(); ++i) {
            const at::Tensor logprobs = all_logprobs(hiddens[i], call.matrix, call.temperature);
            picked.push_back(logprobs.gather(1, targets[i].unsqueeze(1)).squeeze(1));
            if (i == 0) first_slopes = logit_slopes(logprobs, targets[i], call.matrix.scalar_type());
        }
        context->save_for_backward({hidden, call.matrix, call.targets, first_slopes});
        context->saved_data["temperature"] = call.temperature;
        context->saved_data["chunk_rows"] = call.chunk_rows;
        return at::cat(picked);
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& incoming) {
        const auto saved = context->get_saved_variables();
        const double temperature = context->saved_data["temperature"].toDouble();
        const int64_t chunk_rows = context->saved_data["chunk_rows"].toInt();
        const at::Tensor& matrix = saved[1];
        const auto hiddens = saved[0].split(chunk_rows);
        const auto targets = saved[2].split(chunk_rows);
        const auto factors = (incoming[0] / temperature).unsqueeze(1).split(chunk_rows);

        std::vector<at::Tensor> by_hidden;
        at::Tensor by_weight;
        for (size_t i = 0; i < hiddens.size(); ++i) {
            const at::Tensor slopes = i == 0 ? saved[3]
                                             : logit_slopes(all_logprobs(hiddens[i], matrix, temperature),
                                                            targets[i], matrix.scalar_type());
            by_hidden.push_back(at::mm(slopes, matrix).to(at::kFloat) * factors[i]);
            if (!context->needs_input_grad(1)) continue;
            const at::Tensor part = at::mm(slopes.t(), (hiddens[i] * factors[i]).to(matrix.scalar_type()));
            by_weight = i == 0 ? part.to(at::kFloat) : by_weight.add_(part);
        }
        return {at::cat(by_hidden), by_weight, at::Tensor()};
    }
};

}  // namespace

OutputHead::OutputHead(std::shared_ptr<Parameter> weight, at::ScalarType matrix_type, int64_t chunk_logits,
                       Centre centre)
    : weight_(std::move(weight)),
      matrix_type_(matrix_type),
      chunk_rows_(std::max<int64_t>(1, chunk_logits / weight_->shape.front())),
      centre_(centre) {}

const at::Tensor& OutputHead::matrix() const {
    if (weight_->head_matrix.defined()) return weight_->head_matrix;
    const at::Tensor weight = weight_->value.detach();
    const bool centres = matrix_type_ != at::kFloat && centre_ == Centre::Yes;
    return weight_->head_matrix =
               (centres ? weight - weight.mean(0, false, at::kFloat) : weight).to(matrix_type_);
}

void OutputHead::refresh() {
    if (weight_->trained()) weight_->head_matrix.reset();
}

at::Tensor OutputHead::logprobs(const at::Tensor& hidden, double temperature) const {
    return all_logprobs(hidden.detach(), matrix(), temperature);
}

TokenScores OutputHead::score(const at::Tensor& hidden, const at::Tensor& targets, double temperature) const {
    if (at::GradMode::is_enabled()) {
        return {TargetLogprobs::apply(hidden, weight_->value,
                                      HeadCall{matrix(), targets, temperature, chunk_rows_})};
    }
    const auto hiddens = hidden.split(chunk_rows_);
    const auto chunk_targets = targets.split(chunk_rows_);
    std::vector<at::Tensor> picked;
    std::vector<at::Tensor> entropy;
    for (size_t i = 0; i < hiddens.size(); ++i) {
        const at::Tensor all = logprobs(hiddens[i], temperature);
        picked.push_back(all.gather(1, chunk_targets[i].unsqueeze(1)).squeeze(1));
        entropy.push_back(-all.exp().mul_(all).sum(1));
    }
    return {at::cat(picked), at::cat(entropy)};
}

}  // namespace reins
