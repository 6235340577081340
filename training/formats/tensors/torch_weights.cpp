#include "formats/tensors/torch_weights.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json/json.h"
#include "formats/tensors/pickle.h"
#include "formats/tensors/zip_archive.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

using PickleKind = PickleValue::Kind;
using Storages = std::map<std::string, std::string_view>;  // by key

const std::map<std::string, std::string>& storage_dtypes() {
    static const std::map<std::string, std::string> dtypes = {
        {"torch.DoubleStorage", "F64"},    {"torch.FloatStorage", "F32"}, {"torch.HalfStorage", "F16"},
        {"torch.BFloat16Storage", "BF16"}, {"torch.LongStorage", "I64"},  {"torch.IntStorage", "I32"},
        {"torch.ShortStorage", "I16"},     {"torch.CharStorage", "I8"},   {"torch.ByteStorage", "U8"},
        {"torch.BoolStorage", "BOOL"}};
    return dtypes;
}

constexpr std::string_view kOrderedDict = "collections.OrderedDict";

bool builds_tensor(const std::string& global) {
    return global == "torch._utils._rebuild_tensor_v2" || global == "torch._utils._rebuild_tensor";
}

bool builds_parameter(const std::string& global) {
    return global == "torch._utils._rebuild_parameter" ||
           global == "torch._utils._rebuild_parameter_with_state";
}

Pickle read_tensor_pickle(ByteReader& in) {
    return read_pickle(in, [](const std::string& global) {
        return global == kOrderedDict || builds_tensor(global) || builds_parameter(global) ||
               storage_dtypes().contains(global);
    });
}

void require_valid_tensor(bool condition) {
    if (!condition) throw WeightsError("its description of a tensor is damaged");
}

const PickleValue& item_of(const PickleValue& value, size_t index, PickleKind kind) {
    require_valid_tensor(index < value.items.size() && value.items[index]->kind == kind);
    return *value.items[index];
}

// Bounds the length: a pickle can reuse one string a million times, and comparing a long one would take
// hours.
const std::string& key_of(const PickleValue& value) {
    constexpr size_t max_length = 1000;
    require_valid_tensor(value.kind == PickleKind::Text && value.text.size() <= max_length);
    return value.text;
}

int64_t count_at(const PickleValue& value, size_t index) {
    const int64_t count = item_of(value, index, PickleKind::Integer).number;
    require_valid_tensor(count >= 0);
    return count;
}

std::vector<int64_t> counts_at(const PickleValue& value, size_t index) {
    constexpr size_t max_dimensions = 64;
    const PickleValue& list = item_of(value, index, PickleKind::Sequence);
    require_valid_tensor(list.items.size() <= max_dimensions);
    std::vector<int64_t> counts(list.items.size());
    for (size_t i = 0; i < counts.size(); ++i) counts[i] = count_at(list, i);
    return counts;
}

uint64_t checked_product(uint64_t a, uint64_t b) {
    require_valid_tensor(!__builtin_mul_overflow(a, b, &a) && a <= INT64_MAX);
    return a;
}

// A storage is described as ("storage", type, key, device, elements). The legacy format may add a view into
// the storage.
const std::string& storage_dtype(const PickleValue& storage) {
    const auto found = storage_dtypes().find(item_of(storage, 1, PickleKind::Global).text);
    require_valid_tensor(found != storage_dtypes().end());
    return found->second;
}

std::string_view storage_bytes(const PickleValue& storage, const Storages& storages) {
    const auto found = storages.find(key_of(item_of(storage, 2, PickleKind::Text)));
    const uint64_t size = element_size(storage_dtype(storage));
    if (found == storages.end() || found->second.size() != checked_product(count_at(storage, 4), size))
        throw WeightsError("the data of a tensor is missing or has the wrong size");
    if (storage.items.size() < 6 || storage.items[5]->kind == PickleKind::None) return found->second;
    const PickleValue& view = *storage.items[5];
    return ByteReader(found->second, checked_product(count_at(view, 1), size))
        .take(checked_product(count_at(view, 2), size));
}

// A tensor's layout in its storage.
struct StridedTensor {
    std::string dtype;
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;  // in elements
    std::string_view bytes;        // from its first element to its furthest
    uint64_t packed_size = 0;

    bool is_row_major() const {
        int64_t expected = 1;
        for (size_t axis = shape.size(); packed_size > 0 && axis-- > 0; expected *= shape[axis]) {
            if (shape[axis] != 1 && strides[axis] != expected) return false;
        }
        return true;
    }
};

// The arguments are (storage, offset, shape, strides, requires_grad, hooks, flags).
StridedTensor locate_strided(const std::string& name, const PickleValue& value, const Storages& storages) {
    const bool wrapped = value.kind == PickleKind::Call && builds_parameter(value.text);
    const PickleValue& call = wrapped ? item_of(value, 0, PickleKind::Call) : value;
    // The flags mark a tensor that is stored negated or conjugated.
    if (call.kind != PickleKind::Call || !builds_tensor(call.text) ||
        (call.items.size() > 6 && !call.items[6]->entries.empty())) {
        throw WeightsError(fmt::format("its entry \"{}\" is not a plain tensor", name),
                           "Save only the model's state_dict(), or use save_pretrained(FOLDER).");
    }
    const PickleValue& storage = item_of(call, 0, PickleKind::Persistent);
    StridedTensor tensor{storage_dtype(storage), counts_at(call, 2), counts_at(call, 3)};
    require_valid_tensor(tensor.shape.size() == tensor.strides.size());
    const uint64_t size = element_size(tensor.dtype);
    tensor.packed_size = size;
    for (const int64_t extent : tensor.shape)
        tensor.packed_size = checked_product(tensor.packed_size, extent);
    if (tensor.packed_size == 0) return tensor;

    uint64_t span_elements = 1;
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
        span_elements += checked_product(tensor.shape[axis] - 1, tensor.strides[axis]);
        require_valid_tensor(span_elements <= INT64_MAX);
    }
    tensor.bytes = ByteReader(storage_bytes(storage, storages), checked_product(count_at(call, 1), size))
                       .take(checked_product(span_elements, size));
    return tensor;
}

template <size_t Size>
char* gather_elements(const StridedTensor& tensor, size_t axis, const char* from, char* to) {
    const bool innermost = axis + 1 == tensor.shape.size();
    const int64_t stride = tensor.strides[axis];
    for (int64_t i = 0, count = tensor.shape[axis]; i < count; ++i) {
        const char* next = from + i * stride * Size;
        to = innermost ? std::copy_n(next, Size, to) : gather_elements<Size>(tensor, axis + 1, next, to);
    }
    return to;
}

std::shared_ptr<const std::string> row_major_copy(StridedTensor tensor) {
    // Drop axes of size 1, which do not affect the order but would cost a call per element.
    for (auto axis = std::ssize(tensor.shape); axis-- > 0;) {
        if (tensor.shape[axis] != 1) continue;
        tensor.shape.erase(tensor.shape.begin() + axis);
        tensor.strides.erase(tensor.strides.begin() + axis);
    }
    const uint64_t size = element_size(tensor.dtype);
    const auto gather = size == 8   ? gather_elements<8>
                        : size == 4 ? gather_elements<4>
                        : size == 2 ? gather_elements<2>
                                    : gather_elements<1>;
    auto copy = std::make_shared<std::string>(tensor.packed_size, '\0');
    gather(tensor, 0, tensor.bytes.data(), copy->data());
    heartbeat::tick();
    return copy;
}

std::map<std::string, const PickleValue*> state_dict_entries(const PickleValue& root) {
    if (root.kind != PickleKind::Dictionary && (root.kind != PickleKind::Call || root.text != kOrderedDict)) {
        throw WeightsError("it holds no dictionary of tensors",
                           "Save the model's state_dict(), or use save_pretrained(FOLDER).");
    }
    std::map<std::string, const PickleValue*> entries;
    // Python 2 passed an OrderedDict its entries as a list of pairs.
    if (!root.items.empty()) {
        for (const PickleValue* pair : item_of(root, 0, PickleKind::Sequence).items) {
            require_valid_tensor(pair->items.size() == 2);
            entries[key_of(*pair->items[0])] = pair->items[1];
        }
    }
    for (const auto& [key, value] : root.entries) entries[key_of(*key)] = value;
    return entries;
}

// Names go into messages and JSON, so they must be valid UTF-8.
bool is_tensor_name(const std::string& name) {
    return name != "__metadata__" && Json::parse(to_line(name)) == name;
}

struct TorchFile {
    Pickle pickle;
    Storages storages;
};

TorchFile read_zipped_torch_file(std::string_view content) {
    // Every member is in one folder, which is named after the file as it was first saved.
    std::map<std::string, std::string_view> members;
    Storages storages;
    for (const auto& [path, bytes] : zip_members(content)) {
        const std::string name = path.substr(path.find('/') + 1);
        members[name] = bytes;
        if (name.starts_with("data/")) storages.emplace(name.substr(name.find('/') + 1), bytes);
    }
    if (!members.contains("data.pkl")) throw WeightsError("it is a zip archive without PyTorch's data.pkl");
    if (members["byteorder"] == "big") throw WeightsError("it is big-endian", kSaveAsSafetensors);
    ByteReader in(members["data.pkl"]);
    return {read_tensor_pickle(in), std::move(storages)};
}

// Five pickles (magic number, version, system info, tensors, storage keys), and then each storage, preceded
// by its element count. These files are little-endian on every machine.
TorchFile read_legacy_torch_file(std::string_view content) {
    constexpr std::string_view magic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    ByteReader in(content);
    if (!content.starts_with('\x80') || read_tensor_pickle(in).root->text != magic)
        throw WeightsError("it does not start like a torch.save file");
    read_tensor_pickle(in);
    read_tensor_pickle(in);
    TorchFile file{read_tensor_pickle(in)};
    std::map<std::string, uint64_t> element_sizes;
    for (const PickleValue& value : file.pickle.values) {
        if (value.kind == PickleKind::Persistent)
            element_sizes[key_of(item_of(value, 2, PickleKind::Text))] = element_size(storage_dtype(value));
    }
    const Pickle keys = read_tensor_pickle(in);
    for (const PickleValue* key : keys.root->items) {
        require_valid_tensor(element_sizes.contains(key_of(*key)));
        file.storages[key->text] = in.take(checked_product(in.number<uint64_t>(), element_sizes[key->text]));
    }
    return file;
}

}  // namespace

StoredTensors parse_torch_weights(std::string_view content,
                                  std::vector<std::shared_ptr<const void>>& copies) {
    const TorchFile file = content.starts_with(kZipMemberSignature) ? read_zipped_torch_file(content)
                                                                    : read_legacy_torch_file(content);
    // A stride of 0 repeats an element, so a few bytes could describe a tensor of any size.
    uint64_t copy_budget = 2 * content.size() + (uint64_t{64} << 20);
    StoredTensors tensors;
    for (const auto& [name, value] : state_dict_entries(*file.pickle.root)) {
        require_valid_tensor(is_tensor_name(name));
        StridedTensor tensor = locate_strided(name, *value, file.storages);
        if (!tensor.is_row_major()) {
            if (tensor.packed_size > copy_budget) {
                throw WeightsError(fmt::format("its tensor {} is far larger than the file", name),
                                   kSaveAsSafetensors);
            }
            copy_budget -= tensor.packed_size;
            const auto copy = row_major_copy(tensor);
            copies.push_back(copy);
            tensor.bytes = *copy;
        }
        tensors[name] = {tensor.dtype, tensor.shape, std::as_bytes(std::span(tensor.bytes))};
    }
    return tensors;
}

}  // namespace reins
