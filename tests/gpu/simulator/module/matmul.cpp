// Matmuls as cuBLAS computes them: accumulated in float32, with an optional float32 result.
#include <ATen/MemoryOverlap.h>
#include <torch/library.h>

#include "driver/settings.h"
#include "module/tensors.h"

namespace reins::simulator {
namespace {

// Whether BLAS can describe the matrix with a leading dimension. LibTorch copies any other matrix first.
bool suits_blas(const at::Tensor& matrix) {
    const auto runs_along = [&](int64_t inner, int64_t outer) {
        return matrix.stride(inner) == 1 && matrix.stride(outer) >= std::max<int64_t>(1, matrix.size(inner));
    };
    return matrix.is_non_overlapping_and_dense() || runs_along(-1, -2) || runs_along(-2, -1);
}

// `right` is upcast a few columns at a time. If `left` has few rows, those columns stay in the cache.
void matmul_on_host(const at::Tensor& out, const at::Tensor& addend, const at::Tensor& left,
                    const at::Tensor& right, const at::Scalar& beta, const at::Scalar& alpha) {
    const at::ScalarType accumulate_dtype = left.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
    const at::Tensor upcast_left = left.to(accumulate_dtype);
    const int64_t tile_elements = left.size(-2) <= 64 ? 1 << 16 : 1 << 21;
    const int64_t tile = right.scalar_type() == accumulate_dtype || right.dim() == 3
                             ? out.size(-1)
                             : std::max<int64_t>(64, tile_elements / std::max<int64_t>(1, left.size(-1)));
    for (int64_t first = 0; first < out.size(-1); first += tile) {
        const auto columns = [&](const at::Tensor& matrix) { return matrix.slice(-1, first, first + tile); };
        at::Tensor product = at::matmul(upcast_left, columns(right).to(accumulate_dtype));
        if (alpha.toDouble() != 1) product.mul_(alpha);
        if (addend.defined()) product.add_(columns(addend), beta);
        columns(out).copy_(product);
    }
}

// out = beta * addend + alpha * left * right, for [rows, inner] x [inner, columns] or batches of them.
// `addend` may be undefined.
template <int64_t dims>
at::Tensor& addmm_dtype_out(const at::Tensor& addend, const at::Tensor& left, const at::Tensor& right,
                            at::ScalarType dtype, const at::Scalar& beta, const at::Scalar& alpha,
                            at::Tensor& out) {
    const at::ScalarType input = left.scalar_type();
    TORCH_CHECK(left.dim() == dims && right.dim() == dims && left.size(-1) == right.size(-2) &&
                    (dims == 2 || left.size(0) == right.size(0)),
                "mat1 and mat2 shapes cannot be multiplied (", left.sizes(), " and ", right.sizes(), ")");
    TORCH_CHECK(left.is_floating_point() && input == right.scalar_type(),
                "mat1 and mat2 must have the same floating-point dtype, but got ", input, " and ",
                right.scalar_type());
    TORCH_CHECK(dtype == input || (dtype == at::kFloat && left.itemsize() == 2),
                "out_dtype must be the same as input dtype or fp32 for fp16/bf16 inputs");
    TORCH_CHECK(dtype == input || input != at::kBFloat16 || settings().capability >= 80,
                "A float32 matmul of bfloat16 matrices needs compute capability 8.0");
    TORCH_CHECK(out.scalar_type() == dtype, "The out tensor must have dtype ", dtype);
    TORCH_CHECK(!addend.defined() || addend.scalar_type() == dtype || addend.scalar_type() == input,
                "self dtype must match either out_dtype or mat1 dtype");
    std::vector<int64_t> sizes = left.sizes().vec();
    sizes.back() = right.size(-1);
    TORCH_CHECK(out.numel() == 0 || out.sizes() == sizes, "The out tensor has shape ", out.sizes(), ", not ",
                sizes);
    out.resize_(sizes);
    if (out.numel() == 0) return out;
    at::assert_no_internal_overlap(out);
    for (const at::Tensor& operand : {left, right}) at::assert_no_overlap(out, operand);

    const bool adds = addend.defined() && beta.toDouble() != 0;
    // Only a bias is fused into the matmul kernel.
    const bool copies_addend = adds && !addend.is_same(out) && (addend.dim() != 1 || dtype != input);
    const int kernels = 1 + copies_addend + !suits_blas(left) + !suits_blas(right) + 2 * !suits_blas(out);
    const char* name =
        dims == 2 ? (adds ? "aten::addmm" : "aten::mm") : (adds ? "aten::baddbmm" : "aten::bmm");
    submit_operator(name, kernels, {adds ? addend.expand(sizes) : at::Tensor(), left, right}, {out},
                    [beta, alpha](const Tensors& in, const Tensors& result) {
                        matmul_on_host(result[0], in[0], in[1], in[2], beta, alpha);
                    });
    return out;
}

template <int64_t dims>
at::Tensor addmm_dtype(const at::Tensor& addend, const at::Tensor& left, const at::Tensor& right,
                       at::ScalarType dtype, const at::Scalar& beta, const at::Scalar& alpha) {
    at::Tensor out = at::empty({0}, at::TensorOptions(dtype).device(own_device()));
    return addmm_dtype_out<dims>(addend, left, right, dtype, beta, alpha, out);
}

template <int64_t dims>
at::Tensor& addmm_same_dtype_out(const at::Tensor& addend, const at::Tensor& left, const at::Tensor& right,
                                 const at::Scalar& beta, const at::Scalar& alpha, at::Tensor& out) {
    return addmm_dtype_out<dims>(addend, left, right, left.scalar_type(), beta, alpha, out);
}

template <int64_t dims>
at::Tensor& mm_dtype_out(const at::Tensor& left, const at::Tensor& right, at::ScalarType dtype,
                         at::Tensor& out) {
    return addmm_dtype_out<dims>({}, left, right, dtype, 0, 1, out);
}

template <int64_t dims>
at::Tensor mm_dtype(const at::Tensor& left, const at::Tensor& right, at::ScalarType dtype) {
    return addmm_dtype<dims>({}, left, right, dtype, 0, 1);
}

template <int64_t dims>
at::Tensor& mm_same_dtype_out(const at::Tensor& left, const at::Tensor& right, at::Tensor& out) {
    return mm_dtype_out<dims>(left, right, left.scalar_type(), out);
}

// The plain and the in-place forms reach these through LibTorch's composites.
template <int64_t dims>
void register_matmuls(torch::Library& library, const std::string& plain, const std::string& adding) {
    library.impl((plain + ".out").c_str(), mm_same_dtype_out<dims>);
    library.impl((plain + ".dtype").c_str(), mm_dtype<dims>);
    library.impl((plain + ".dtype_out").c_str(), mm_dtype_out<dims>);
    library.impl((adding + ".out").c_str(), addmm_same_dtype_out<dims>);
    library.impl((adding + ".dtype").c_str(), addmm_dtype<dims>);
    library.impl((adding + ".dtype_out").c_str(), addmm_dtype_out<dims>);
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
    register_matmuls<2>(library, "mm", "addmm");
    register_matmuls<3>(library, "bmm", "baddbmm");
}

}  // namespace
}  // namespace reins::simulator
