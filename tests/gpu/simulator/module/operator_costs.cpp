#include "module/operator_costs.h"

#include <set>

#include "module/tensors.h"

namespace reins::simulator {
namespace {

// The tensor lists that the kernel iterates over in parallel, without an optimizer's step counts.
std::vector<Tensors> parallel_lists(const c10::FunctionSchema& schema, const torch::jit::Stack& arguments) {
    std::vector<Tensors> lists;
    for (size_t index = 0; index < arguments.size(); ++index) {
        if (arguments[index].isTensorList() && !arguments[index].toTensorList().empty() &&
            schema.arguments()[index].name() != "state_steps")
            lists.push_back(arguments[index].toTensorVector());
    }
    return lists;
}

// A mask becomes indices through nonzero, and indices on the CPU are uploaded.
bool indexing_waits(const std::string& name, const torch::jit::Stack& arguments) {
    int masks = 0;
    int others = 0;
    for (const auto& index : arguments[1].toOptionalTensorVector()) {
        if (!index || !index->defined()) continue;
        if (!index->is_cuda()) return true;
        ++(index->scalar_type() == at::kBool || index->scalar_type() == at::kByte ? masks : others);
    }
    if (name == "aten::index") return masks > 0;
    const at::Tensor& values = arguments[2].toTensor();
    const bool is_masked_fill =
        masks == 1 && others == 0 && !values.is_cuda() && values.numel() == 1 && !arguments[3].toBool();
    return !is_masked_fill && (masks > 0 || !values.is_cuda());
}

}  // namespace

bool makes_host_wait(const c10::FunctionSchema& schema, const torch::jit::Stack& arguments) {
    static const std::set<std::string> always = {"aten::nonzero",
                                                 "aten::masked_select",
                                                 "aten::_unique",
                                                 "aten::_unique2",
                                                 "aten::equal",
                                                 "aten::unique_dim",
                                                 "aten::unique_consecutive",
                                                 "aten::unique_dim_consecutive",
                                                 "aten::bincount",
                                                 "aten::histc"};
    const std::string& name = schema.name();
    if (name == "aten::repeat_interleave") return arguments[1].isNone();
    if (name == "aten::index" || name == "aten::_index_put_impl_") return indexing_waits(name, arguments);
    return always.contains(name);
}

bool is_multi_tensor(const c10::FunctionSchema& schema) {
    return schema.name().starts_with("aten::_foreach_") || schema.name().starts_with("aten::_fused_adam");
}

bool lists_are_alike(const c10::FunctionSchema& schema, const torch::jit::Stack& arguments) {
    const std::vector<Tensors> lists = parallel_lists(schema, arguments);
    const bool converts = schema.name() == "aten::_foreach_copy_";
    for (const Tensors& list : lists) {
        if (list.size() != lists[0].size()) return false;
        for (size_t index = 0; index < list.size(); ++index) {
            const at::Tensor& tensor = list[index];
            const at::Tensor& first = lists[0][index];
            const bool has_same_layout =
                tensor.sizes() == first.sizes() &&
                (tensor.strides() == first.strides() || (tensor.is_contiguous() && first.is_contiguous()));
            if (!tensor.is_cuda() || !tensor.is_non_overlapping_and_dense() || !has_same_layout ||
                tensor.dtype() != (converts ? list : lists[0])[0].dtype())
                return false;
        }
    }
    return true;
}

int launches_of(const c10::FunctionSchema& schema, const torch::jit::Stack& arguments) {
    if (!is_multi_tensor(schema)) return 1;
    const std::vector<Tensors> lists = parallel_lists(schema, arguments);
    if (lists.empty()) return 0;
    // A launch's table of addresses and chunks must fit the 4 KiB of a kernel's arguments.
    constexpr std::array<int64_t, 5> tensors_by_lists = {110, 64, 48, 36, 30};
    constexpr int64_t chunk_elements = 65536;
    constexpr int64_t launch_chunks = 320;
    const auto rounded_up = [](int64_t count, int64_t unit) { return (count + unit - 1) / unit; };
    int64_t chunks = 0;
    for (const at::Tensor& tensor : lists[0]) chunks += rounded_up(tensor.numel(), chunk_elements);
    const int64_t launches = std::max(rounded_up(std::ssize(lists[0]), tensors_by_lists.at(lists.size() - 1)),
                                      rounded_up(chunks, launch_chunks));
    // The norm also zeroes its partial sums, and adds them up.
    return static_cast<int>(launches) + (schema.name() == "aten::_foreach_norm" ? 2 : 0);
}

}  // namespace reins::simulator
