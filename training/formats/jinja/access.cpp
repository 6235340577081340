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
    return Value(Function([=](const Arguments& given) { return call_builtin(name, *method, owner, given); }));
}

std::vector<int64_t> slice_places(int64_t length, const Value& start, const Value& stop, const Value& step) {
    const int64_t stride = step.is(Type::None) ? 1 : std::clamp(step.integer(), -length - 1, length + 1);
    if (stride == 0) throw TemplateError("a slice has a step of zero");
    const int64_t lowest = stride > 0 ? 0 : -1;
    const int64_t highest = lowest + length;
    const auto place = [&](const Value& bound, int64_t otherwise) {
        if (bound.is(Type::None)) return otherwise;
        return std::clamp(bound.integer() + (bound.integer() < 0 ? length : 0), lowest, highest);
    };
    const int64_t end = place(stop, stride > 0 ? highest : lowest);
    std::vector<int64_t> places;
    for (int64_t at = place(start, stride > 0 ? lowest : highest); stride > 0 ? at < end : at > end;
         at += stride)
        places.push_back(at);
    return places;
}

}  // namespace

Value attribute_of(const Value& owner, const std::string& name) {
    if (auto method = bound_method(owner, name)) return *method;
    return item_of(owner, name);
}

Value item_of(const Value& owner, const Value& key) {
    spend(key.bytes());
    if (owner.is(Type::Undefined)) throw owner.is_not("a value with \"" + to_text(key) + "\" in it");
    if (owner.is(Type::Mapping)) {
        if (const Value* found = owner.find(key)) return *found;
    }
    if (key.is(Type::Text)) {
        if (owner.is(Type::Namespace) && owner.attributes().contains(key.text()))
            return owner.attributes().at(key.text());
        return bound_method(owner, key.text()).value_or(Undefined{key.text()});
    }
    const bool indexed = owner.is(Type::Text) || (owner.is(Type::Sequence) && !owner.is(Shape::Generator));
    if (!indexed || !key.is_whole()) return {};
    const int64_t place = key.integer() + (key.integer() < 0 ? owner.length() : 0);
    if (place < 0 || place >= owner.length()) return Undefined{"item " + to_text(key)};
    return owner.is(Type::Text) ? std::string(characters(owner.text())[place]) : owner.items()[place];
}

Value item_at_path(const Value& owner, const Value& path) {
    if (!path.is(Type::Text)) return path.is(Type::None) ? owner : item_of(owner, path);
    spend(path.bytes());
    Value found = owner;
    for (const std::string_view part : split_left(path.text(), ".", -1)) {
        int64_t index = -1;
        const bool whole = std::from_chars(part.begin(), part.end(), index).ptr == part.end() && index >= 0;
        found = item_of(found, whole ? Value(index) : Value(std::string(part)));
    }
    return found;
}

Value slice_of(const Value& owner, const Value& start, const Value& stop, const Value& step) {
    if (owner.is(Type::Text)) {
        const std::vector<std::string_view> all = characters(owner.text());
        std::string text;
        for (const int64_t place : slice_places(std::ssize(all), start, stop, step)) text += all[place];
        return text;
    }
    const Values& all = owner.items();
    Values items;
    for (const int64_t place : slice_places(owner.length(), start, stop, step)) items.push_back(all[place]);
    return Value(std::move(items), owner.shape());
}

}  // namespace reins::jinja
