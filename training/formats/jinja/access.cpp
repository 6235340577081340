#include "formats/jinja/access.h"

#include <algorithm>
#include <charconv>

#include "formats/jinja/builtins.h"
#include "formats/jinja/printing.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

std::optional<Value> bound_method(const Value& owner, const std::string& name) {
    const Builtin* method = find_method(owner.type(), name);
    if (method == nullptr) return std::nullopt;
    return Value(Function([=](const Arguments& args) { return call_builtin(name, *method, owner, args); }));
}

std::vector<int64_t> slice_indices(int64_t length, const Value& start, const Value& stop, const Value& step) {
    const int64_t stride = step.is(Type::None) ? 1 : std::clamp(step.integer(), -length - 1, length + 1);
    if (stride == 0) throw TemplateError("a slice has a step of zero");
    const int64_t lowest = stride > 0 ? 0 : -1;
    const int64_t highest = lowest + length;
    const auto position = [&](const Value& bound, int64_t default_index) {
        if (bound.is(Type::None)) return default_index;
        return std::clamp(bound.integer() + (bound.integer() < 0 ? length : 0), lowest, highest);
    };
    const int64_t end = position(stop, stride > 0 ? highest : lowest);
    std::vector<int64_t> indices;
    for (int64_t at = position(start, stride > 0 ? lowest : highest); stride > 0 ? at < end : at > end;
         at += stride)
        indices.push_back(at);
    return indices;
}

}  // namespace

Value attribute_of(const Value& owner, const std::string& name) {
    if (auto method = bound_method(owner, name)) return *method;
    return item_of(owner, name);
}

Value item_of(const Value& owner, const Value& key) {
    charge_work(key.bytes());
    if (owner.is(Type::Undefined)) throw owner.type_error("a value that has \"" + to_text(key) + "\"");
    if (owner.is(Type::Mapping)) {
        if (const Value* found = owner.find(key)) return *found;
    }
    if (key.is(Type::String)) {
        if (owner.is(Type::Namespace) && owner.attributes().contains(key.text()))
            return owner.attributes().at(key.text());
        return bound_method(owner, key.text()).value_or(Undefined{key.text()});
    }
    const bool indexed =
        owner.is(Type::String) || (owner.is(Type::Sequence) && !owner.is(SequenceKind::Generator));
    if (!indexed || !key.is_integral()) return {};
    const int64_t position = key.integer() + (key.integer() < 0 ? owner.length() : 0);
    if (position < 0 || position >= owner.length()) return Undefined{"item " + to_text(key)};
    return owner.is(Type::String) ? std::string(characters(owner.text())[position]) : owner.items()[position];
}

Value item_at_path(const Value& owner, const Value& path) {
    if (!path.is(Type::String)) return path.is(Type::None) ? owner : item_of(owner, path);
    charge_work(path.bytes());
    Value found = owner;
    for (const std::string_view part : split_left(path.text(), ".", -1)) {
        int64_t index = -1;
        const bool is_index =
            std::from_chars(part.begin(), part.end(), index).ptr == part.end() && index >= 0;
        found = item_of(found, is_index ? Value(index) : Value(std::string(part)));
    }
    return found;
}

Value slice_of(const Value& owner, const Value& start, const Value& stop, const Value& step) {
    if (owner.is(Type::String)) {
        const std::vector<std::string_view> all = characters(owner.text());
        std::string text;
        for (const int64_t position : slice_indices(std::ssize(all), start, stop, step))
            text += all[position];
        return text;
    }
    const Values& all = owner.items();
    Values items;
    for (const int64_t position : slice_indices(owner.length(), start, stop, step))
        items.push_back(all[position]);
    return Value(std::move(items), owner.sequence_kind());
}

}  // namespace reins::jinja
