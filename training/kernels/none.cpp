// For processors that have no such kernels. available() keeps every caller away from the rest.
#include <cstdlib>

#include "kernels/kernels.h"

namespace reins::kernels {

bool available(Type) {
    return false;
}

void multiply(const Matrix&, std::span<const Term>, const std::optional<Matrix>&) {
    std::abort();
}
SoftmaxFigures softmax(std::span<const float>, float, const std::optional<Matrix>&) {
    std::abort();
}
void attend(const Matrix&, const Context&, const Context&, Sight, const Matrix&) {
    std::abort();
}
void attend_backward(const Matrix&, const Context&, const Context&, Sight, const Matrix&,
                     const AttentionGradients&) {
    std::abort();
}
void activate(Curve, const Matrix&, const std::optional<Matrix>&, const Matrix&) {
    std::abort();
}
void activate_backward(Curve, const Matrix&, const std::optional<Matrix>&, const Matrix&, const Matrix&,
                       const std::optional<Matrix>&) {
    std::abort();
}
void rms_norm(const Matrix&, const Matrix&, float, const Matrix&) {
    std::abort();
}
void rms_norm_backward(const Matrix&, const Matrix&, float, const Matrix&, const Matrix&,
                       const std::optional<Matrix>&) {
    std::abort();
}
void rotate(const Matrix&, const Matrix&, const Matrix&, float, const Matrix&) {
    std::abort();
}
void convert(const Matrix&, const std::optional<Matrix>&, const Matrix&) {
    std::abort();
}
double sum_of_squares(std::span<const float>) {
    std::abort();
}
void adamw(const AdamSpans&, const AdamStep&) {
    std::abort();
}

}  // namespace reins::kernels
