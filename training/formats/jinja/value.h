// Template values. They behave like Python's, and only a namespace is mutable.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/json/json.h"
#include "formats/jinja/error.h"
#include "formats/jinja/render_budget.h"

namespace reins::jinja {

class Value;
struct Arguments;
using Values = std::vector<Value>;
using Entries = std::vector<std::pair<Value, Value>>;  // a mapping, in insertion order
using Variables = std::map<std::string, Value>;
using Function = std::function<Value(const Arguments&)>;

struct None {};
struct Undefined {
    std::string name;  // the name that was looked up
};

// Python's sequence types, which print differently and support different operations.
enum class SequenceKind {
    List,
    Tuple,
    View,       // a range, or the keys of a mapping: it has a length, but is not printed
    Generator,  // the result of map and select: it has no length, and is true even when empty
};

// Cheap to copy. No value contains a namespace or a function, so there are no cycles, and a macro cannot
// outlive its scope. Creating a value that is too large or too deep throws, which bounds every traversal.
class Value {
public:
    enum class Type {
        Undefined,
        None,
        Boolean,
        Integer,
        Float,
        String,
        Sequence,
        Mapping,
        Namespace,
        Function
    };

    Value() = default;
    Value(const Undefined& undefined);
    Value(None none) : data_(none) {}
    Value(bool truthy) : data_(truthy) {}
    Value(int number) : data_(int64_t{number}) {}
    Value(int64_t number) : data_(number) {}
    Value(double number) : data_(number) {}
    Value(const char* text) : Value(std::string(text)) {}
    Value(std::string text);
    explicit Value(Values items, SequenceKind sequence_kind = SequenceKind::List);
    explicit Value(Entries entries);  // the keys must be distinct
    explicit Value(Variables attributes);
    explicit Value(Function function);

    Type type() const { return static_cast<Type>(data_.index()); }
    bool is(Type expected) const { return type() == expected; }
    bool is(SequenceKind expected) const { return is(Type::Sequence) && sequence_kind_ == expected; }
    bool is_integral() const { return is(Type::Boolean) || is(Type::Integer); }
    bool is_number() const { return is_integral() || is(Type::Float); }
    SequenceKind sequence_kind() const { return sequence_kind_; }
    size_t bytes() const { return bytes_; }

    // These throw if the value is of another type.
    int64_t integer() const;
    double number() const;
    const std::string& text() const;
    const Values& items() const;
    const Entries& entries() const;
    Variables& attributes() const;
    const Function& function() const;

    bool truthy() const;
    int64_t length() const;
    Values elements() const;  // what a loop iterates over: items, characters or keys
    const Value* find(const Value& key) const;
    bool operator==(const Value& other) const;

    // A string from the filter `safe`. Concatenating a plain string with it HTML-escapes the plain string.
    Value as_markup() const;
    bool is_markup() const { return markup_; }

    // Throws unless this value may be stored inside another.
    const Value& storable() const;
    // For messages: "a number", "the undefined tools".
    std::string description() const;
    TemplateError type_error(const std::string& expected) const;

private:
    void count_member(const Value& member);
    template <class Content>
    Content& get_checked(const char* expected) const;

    std::variant<Undefined, None, bool, int64_t, double, std::shared_ptr<const std::string>,
                 std::shared_ptr<const Values>, std::shared_ptr<const Entries>, std::shared_ptr<Variables>,
                 std::shared_ptr<const Function>>
        data_;
    size_t bytes_ = 0;  // deep size, ignoring sharing
    int depth_ = 0;
    SequenceKind sequence_kind_ = SequenceKind::List;
    bool markup_ = false;
};

using Type = Value::Type;

struct Arguments {
    Values positional;
    std::vector<std::pair<std::string, Value>> named;

    const Value& operator[](size_t index) const;  // throws if there are too few
};

void append_checked(std::string& text, std::string_view more);

// Replaces the value if the key is already present.
void set_entry(Entries& entries, const Value& key, const Value& value);
Value from_json(const Json& json);

}  // namespace reins::jinja
