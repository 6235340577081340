#include "formats/jinja/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

constexpr int kMaxValueDepth = 100;

// Charges `bytes` to the budget for as long as any value shares the content.
template <class Content>
std::shared_ptr<Content> make_charged(std::remove_const_t<Content> content, size_t bytes) {
    struct Block {
        Block(std::remove_const_t<Content>&& value, size_t size) : charge(size), payload(std::move(value)) {}
        MemoryCharge charge;
        Content payload;
    };
    const auto block = std::make_shared<Block>(std::move(content), bytes + sizeof(Block));
    return {block, &block->payload};
}

void check_value_depth(int depth) {
    if (depth > kMaxValueDepth)
        throw TemplateError(fmt::format("a value nests more than {} levels deep", kMaxValueDepth));
}

Value converted(const Json& json, int depth) {
    check_value_depth(depth);
    if (json.is_string()) return json.get<std::string>();
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_number_float()) return json.get<double>();
    if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX)
        throw unsupported("an integer beyond 64 bits");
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

// Truncates the name: every copy of the value duplicates it, and a looked-up key can have any length.
Value::Value(const Undefined& undefined) {
    constexpr size_t max_bytes = 60;
    std::string name;
    for (const std::string_view character :
         characters(std::string_view(undefined.name).substr(0, max_bytes + 4))) {
        if (name.size() + character.size() > max_bytes) break;
        name += character;
    }
    data_ = Undefined{std::move(name)};
}

Value::Value(std::string text) : bytes_(text.size()) {
    check_size(bytes_);
    data_ = make_charged<const std::string>(std::move(text), bytes_);
}

Value::Value(Values items, SequenceKind sequence_kind) : sequence_kind_(sequence_kind) {
    for (const Value& item : items) count_member(item);
    const size_t own_bytes = items.size() * sizeof(Value);
    data_ = make_charged<const Values>(std::move(items), own_bytes);
}

Value::Value(Entries entries) {
    for (const auto& [key, item] : entries) {
        count_member(key);
        count_member(item);
    }
    const size_t own_bytes = entries.size() * 2 * sizeof(Value);
    data_ = make_charged<const Entries>(std::move(entries), own_bytes);
}

Value::Value(Variables attributes) {
    size_t own_bytes = 0;
    for (const auto& [name, value] : attributes) own_bytes += name.size() + 2 * sizeof(Value);
    data_ = make_charged<Variables>(std::move(attributes), own_bytes);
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

template <class Content>
Content& Value::get_checked(const char* expected) const {
    const auto* pointer = std::get_if<std::shared_ptr<Content>>(&data_);
    if (pointer == nullptr) throw type_error(expected);
    return **pointer;
}

int64_t Value::integer() const {
    if (!is_integral()) throw type_error("an integer");
    return is(Type::Boolean) ? int64_t{std::get<bool>(data_)} : std::get<int64_t>(data_);
}

double Value::number() const {
    if (!is_number()) throw type_error("a number");
    return is_integral() ? static_cast<double>(integer()) : std::get<double>(data_);
}

const std::string& Value::text() const {
    return get_checked<const std::string>("a string");
}

const Values& Value::items() const {
    return get_checked<const Values>("a list");
}

const Entries& Value::entries() const {
    return get_checked<const Entries>("a mapping");
}

Variables& Value::attributes() const {
    return get_checked<Variables>("a namespace");
}

const Function& Value::function() const {
    return get_checked<const Function>("a function");
}

bool Value::truthy() const {
    if (is(Type::Undefined) || is(Type::None)) return false;
    if (is_number()) return number() != 0;
    if (is(Type::String)) return !text().empty();
    if (is(Type::Sequence)) return is(SequenceKind::Generator) || !items().empty();
    return !is(Type::Mapping) || !entries().empty();
}

int64_t Value::length() const {
    charge_work(is(Type::String) ? bytes_ : 0);
    if (is(Type::Undefined)) return 0;
    if (is(Type::String)) return count_characters(text());
    if (is(Type::Mapping)) return std::ssize(entries());
    if (is(SequenceKind::Generator)) throw type_error("a list");
    return std::ssize(items());
}

Values Value::elements() const {
    charge_work(bytes_);
    Values all;
    if (is(Type::String)) {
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
    for (const auto& [existing, item] : entries()) {
        if (existing == key) return &item;
    }
    return nullptr;
}

bool Value::operator==(const Value& other) const {
    charge_work(is(Type::String) ? std::min(bytes_, other.bytes_) : 0);
    if (is_integral() && other.is_integral()) return integer() == other.integer();
    if (is_number() && other.is_number()) return number() == other.number();
    if (type() != other.type()) return false;
    if (is(Type::String)) return text() == other.text();
    if (is(Type::Sequence)) return sequence_kind_ == other.sequence_kind_ && items() == other.items();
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
    static constexpr std::array names = {
        "an undefined value", "none",   "a boolean", "a number",    "a float",
        "a string",           "a list", "a mapping", "a namespace", "a function"};
    if (is(Type::Undefined) && !std::get<Undefined>(data_).name.empty())
        return "the undefined " + std::get<Undefined>(data_).name;
    return is(SequenceKind::Generator) ? "a generator" : names.at(data_.index());
}

TemplateError Value::type_error(const std::string& expected) const {
    return TemplateError(fmt::format("expected {}, found {}", expected, description()));
}

const Value& Arguments::operator[](size_t index) const {
    if (index >= positional.size()) throw TemplateError("an argument is missing");
    return positional[index];
}

void append_checked(std::string& text, std::string_view more) {
    check_size(text.size() + more.size());
    charge_work(more.size());
    text += more;
}

void set_entry(Entries& entries, const Value& key, const Value& value) {
    const auto existing =
        std::ranges::find_if(entries, [&](const auto& entry) { return entry.first == key; });
    if (existing == entries.end()) {
        entries.emplace_back(key, value);
    } else {
        existing->second = value;
    }
}

Value from_json(const Json& json) {
    return converted(json, 0);
}

}  // namespace reins::jinja
