#include "formats/jinja/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

constexpr int kDeepestValue = 100;

// The bytes count for as long as any value shares the content.
template <class Content>
std::shared_ptr<Content> counted(std::remove_const_t<Content> content, size_t bytes) {
    struct Block {
        Block(std::remove_const_t<Content>&& given, size_t size) : holding(size), kept(std::move(given)) {}
        Holding holding;
        Content kept;
    };
    const auto block = std::make_shared<Block>(std::move(content), bytes + sizeof(Block));
    return {block, &block->kept};
}

void check_value_depth(int depth) {
    if (depth > kDeepestValue)
        throw TemplateError(fmt::format("a value nests more than {} levels deep", kDeepestValue));
}

Value converted(const Json& json, int depth) {
    check_value_depth(depth);
    if (json.is_string()) return json.get<std::string>();
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_number_float()) return json.get<double>();
    if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX)
        throw unsupported("a whole number beyond 64 bits");
    if (json.is_number()) return json.get<int64_t>();
    if (json.is_array()) {
        Values items;
        for (const Json& item : json) items.push_back(converted(item, depth + 1));
        return Value(std::move(items));
    }
    if (!json.is_object()) return None{};
    Entries entries;
    for (const auto& [key, item] : json.items()) entries.emplace_back(key, converted(item, depth + 1));
    return Value(std::move(entries));
}

}  // namespace

// Each copy has the name anew, and a key of any length may have been looked for.
Value::Value(const Undefined& undefined) {
    constexpr size_t longest = 60;
    std::string name;
    for (const std::string_view character :
         characters(std::string_view(undefined.name).substr(0, longest + 4))) {
        if (name.size() + character.size() > longest) break;
        name += character;
    }
    data_ = Undefined{std::move(name)};
}

Value::Value(std::string text) : bytes_(text.size()) {
    check_size(bytes_);
    data_ = counted<const std::string>(std::move(text), bytes_);
}

Value::Value(Values items, Shape shape) : shape_(shape) {
    for (const Value& item : items) count_member(item);
    const size_t own_bytes = items.size() * sizeof(Value);
    data_ = counted<const Values>(std::move(items), own_bytes);
}

Value::Value(Entries entries) {
    for (const auto& [key, item] : entries) {
        count_member(key);
        count_member(item);
    }
    const size_t own_bytes = entries.size() * 2 * sizeof(Value);
    data_ = counted<const Entries>(std::move(entries), own_bytes);
}

Value::Value(Variables attributes) {
    size_t own_bytes = 0;
    for (const auto& [name, value] : attributes) own_bytes += name.size() + 2 * sizeof(Value);
    data_ = counted<Variables>(std::move(attributes), own_bytes);
}

Value::Value(Function function) : data_(std::make_shared<const Function>(std::move(function))) {}

void Value::count_member(const Value& member) {
    bytes_ += sizeof(Value) + member.storable().bytes_;
    depth_ = std::max(depth_, member.depth_ + 1);
    check_size(bytes_);
    check_value_depth(depth_);
}

const Value& Value::storable() const {
    if (is(Type::Namespace) || is(Type::Function)) throw unsupported(description() + " inside another value");
    return *this;
}

template <class Held>
Held& Value::held(const char* wanted) const {
    const auto* pointer = std::get_if<std::shared_ptr<Held>>(&data_);
    if (pointer == nullptr) throw is_not(wanted);
    return **pointer;
}

int64_t Value::integer() const {
    if (!is_whole()) throw is_not("a whole number");
    return is(Type::Boolean) ? int64_t{std::get<bool>(data_)} : std::get<int64_t>(data_);
}

double Value::number() const {
    if (!is_number()) throw is_not("a number");
    return is_whole() ? static_cast<double>(integer()) : std::get<double>(data_);
}

const std::string& Value::text() const {
    return held<const std::string>("text");
}

const Values& Value::items() const {
    return held<const Values>("a list");
}

const Entries& Value::entries() const {
    return held<const Entries>("a mapping");
}

Variables& Value::attributes() const {
    return held<Variables>("a namespace");
}

const Function& Value::function() const {
    return held<const Function>("a function");
}

bool Value::truth() const {
    if (is(Type::Undefined) || is(Type::None)) return false;
    if (is_number()) return number() != 0;
    if (is(Type::Text)) return !text().empty();
    if (is(Type::Sequence)) return is(Shape::Generator) || !items().empty();
    return !is(Type::Mapping) || !entries().empty();
}

int64_t Value::length() const {
    spend(is(Type::Text) ? bytes_ : 0);
    if (is(Type::Undefined)) return 0;
    if (is(Type::Text)) return count_characters(text());
    if (is(Type::Mapping)) return std::ssize(entries());
    if (is(Shape::Generator)) throw is_not("a list");
    return std::ssize(items());
}

Values Value::elements() const {
    spend(bytes_);
    Values all;
    if (is(Type::Text)) {
        check_size(sizeof(Value), length());
        for (const std::string_view character : characters(text())) all.emplace_back(std::string(character));
    } else if (is(Type::Mapping)) {
        for (const auto& [key, item] : entries()) all.push_back(key);
    } else if (!is(Type::Undefined)) {
        all = items();
    }
    return all;
}

const Value* Value::find(const Value& key) const {
    for (const auto& [known, item] : entries()) {
        if (known == key) return &item;
    }
    return nullptr;
}

bool Value::operator==(const Value& other) const {
    spend(is(Type::Text) ? std::min(bytes_, other.bytes_) : 0);
    if (is_whole() && other.is_whole()) return integer() == other.integer();
    if (is_number() && other.is_number()) return number() == other.number();
    if (type() != other.type()) return false;
    if (is(Type::Text)) return text() == other.text();
    if (is(Type::Sequence)) return shape_ == other.shape_ && items() == other.items();
    if (is(Type::Namespace)) return &attributes() == &other.attributes();
    if (is(Type::Function)) return &function() == &other.function();
    if (!is(Type::Mapping)) return true;
    return length() == other.length() && std::ranges::all_of(entries(), [&](const auto& entry) {
               const Value* match = other.find(entry.first);
               return match != nullptr && *match == entry.second;
           });
}

Value Value::as_markup() const {
    Value marked = *this;
    marked.markup_ = true;
    return marked;
}

std::string Value::description() const {
    static constexpr std::array names = {"an undefined value", "none",      "a truth value", "a number",
                                         "a fraction",         "text",      "a list",        "a mapping",
                                         "a namespace",        "a function"};
    if (is(Type::Undefined) && !std::get<Undefined>(data_).name.empty())
        return "the undefined " + std::get<Undefined>(data_).name;
    return is(Shape::Generator) ? "a generator" : names.at(data_.index());
}

TemplateError Value::is_not(const std::string& wanted) const {
    return TemplateError(fmt::format("it needs {} and finds {}", wanted, description()));
}

const Value& Arguments::operator[](size_t index) const {
    if (index >= positional.size()) throw TemplateError("an argument is missing");
    return positional[index];
}

void append_checked(std::string& text, std::string_view more) {
    check_size(text.size() + more.size());
    spend(more.size());
    text += more;
}

void set_entry(Entries& entries, const Value& key, const Value& value) {
    const auto known = std::ranges::find_if(entries, [&](const auto& entry) { return entry.first == key; });
    if (known == entries.end()) {
        entries.emplace_back(key, value);
    } else {
        known->second = value;
    }
}

Value from_json(const Json& json) {
    return converted(json, 0);
}

}  // namespace reins::jinja
