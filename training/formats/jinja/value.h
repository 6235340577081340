// The values of a template. They behave as Python's do, and only a namespace can change.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/json/json.h"
#include "formats/jinja/allowance.h"
#include "formats/jinja/error.h"

namespace reins::jinja {

class Value;
struct Arguments;
using Values = std::vector<Value>;
using Entries = std::vector<std::pair<Value, Value>>;  // a mapping, in the order of insertion
using Variables = std::map<std::string, Value>;
using Function = std::function<Value(const Arguments&)>;

struct None {};
struct Undefined {
    std::string name;  // of what was looked for
};

// The kinds of Python's sequences, which print differently and allow different things.
enum class Shape {
    List,
    Tuple,
    View,       // a range, or the keys of a mapping: it has a length, but is not printed
    Generator,  // what map and select give: it has no length, and is true even when empty
};

// Cheap to copy. No value holds a namespace or a function, so there are no cycles, and a macro cannot outlive
// its scope. Making a value too large or too deep throws, which bounds every walk over one.
class Value {
public:
    enum class Type {
        Undefined,
        None,
        Boolean,
        Integer,
        Float,
        Text,
        Sequence,
        Mapping,
        Namespace,
        Function
    };

    Value() = default;
    Value(const Undefined& undefined);
    Value(None none) : data_(none) {}
    Value(bool truth) : data_(truth) {}
    Value(int number) : data_(int64_t{number}) {}
    Value(int64_t number) : data_(number) {}
    Value(double number) : data_(number) {}
    Value(const char* text) : Value(std::string(text)) {}
    Value(std::string text);
    explicit Value(Values items, Shape shape = Shape::List);
    explicit Value(Entries entries);  // whose keys differ
    explicit Value(Variables attributes);
    explicit Value(Function function);

    Type type() const { return static_cast<Type>(data_.index()); }
    bool is(Type wanted) const { return type() == wanted; }
    bool is(Shape wanted) const { return is(Type::Sequence) && shape_ == wanted; }
    bool is_whole() const { return is(Type::Boolean) || is(Type::Integer); }
    bool is_number() const { return is_whole() || is(Type::Float); }
    Shape shape() const { return shape_; }
    size_t bytes() const { return bytes_; }

    // These throw if the value is of another type.
    int64_t integer() const;
    double number() const;
    const std::string& text() const;
    const Values& items() const;
    const Entries& entries() const;
    Variables& attributes() const;
    const Function& function() const;

    bool truth() const;
    int64_t length() const;
    Values elements() const;  // what a loop meets: items, characters or keys
    const Value* find(const Value& key) const;
    bool operator==(const Value& other) const;

    // Text from the filter `safe`. Adding other text to it escapes that text as HTML.
    Value as_markup() const;
    bool is_markup() const { return markup_; }

    // Throws unless it may be put inside another value.
    const Value& storable() const;
    // For messages: "a number", "the undefined tools".
    std::string description() const;
    TemplateError is_not(const std::string& wanted) const;

private:
    void count_member(const Value& member);
    template <class Held>
    Held& held(const char* wanted) const;

    std::variant<Undefined, None, bool, int64_t, double, std::shared_ptr<const std::string>,
                 std::shared_ptr<const Values>, std::shared_ptr<const Entries>, std::shared_ptr<Variables>,
                 std::shared_ptr<const Function>>
        data_;
    size_t bytes_ = 0;  // as if nothing in it were shared
    int depth_ = 0;
    Shape shape_ = Shape::List;
    bool markup_ = false;
};

using Type = Value::Type;

struct Arguments {
    Values positional;
    std::vector<std::pair<std::string, Value>> named;

    const Value& operator[](size_t index) const;  // throws if there are too few
};

void append_checked(std::string& text, std::string_view more);

// A later entry with the same key replaces the earlier one's value.
void set_entry(Entries& entries, const Value& key, const Value& value);
Value from_json(const Json& json);

}  // namespace reins::jinja
