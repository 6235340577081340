// The filters that go through a list, a mapping or the characters of a text.
#include <algorithm>
#include <unordered_map>

#include "formats/jinja/access.h"
#include "formats/jinja/builtins.h"
#include "formats/jinja/operators.h"
#include "formats/jinja/printing.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

Arguments arguments_from(const Arguments& given, size_t first) {
    return {Values(given.positional.begin() + static_cast<int64_t>(first), given.positional.end()),
            given.named};
}

// Each item after the key by which it is compared.
Entries keyed(const Values& items, const Value& case_sensitive, const Value& path) {
    Entries pairs;
    for (const Value& item : items) {
        const Value key = item_at_path(item, path);
        pairs.emplace_back(key.is(Type::Text) && !case_sensitive.truth() ? lower_case(key.text()) : key,
                           item);
    }
    return pairs;
}

Value sorted_by_key(Entries pairs, bool reverse) {
    std::ranges::stable_sort(pairs, [&](const auto& left, const auto& right) {
        return reverse ? is_less(right.first, left.first) : is_less(left.first, right.first);
    });
    Values items;
    for (const auto& [key, item] : pairs) items.push_back(item);
    return Value(std::move(items));
}

Value sort_filter(const Value& value, const Arguments& given) {
    if (to_text(given[2]).find(',') != std::string::npos) throw unsupported("sorting by several attributes");
    return sorted_by_key(keyed(value.elements(), given[1], given[2]), given[0].truth());
}

Value items_filter(const Value& value, const Arguments& given) {
    if (value.is(Type::Undefined)) return Value(Values(), Shape::Generator);
    return Value(mapping_methods().at("items").run(value, given).items(), Shape::Generator);
}

Value dictsort_filter(const Value& value, const Arguments& given) {
    if (given[1] != "key" && given[1] != "value") throw given[1].is_not(R"("key" or "value")");
    const Value pairs = mapping_methods().at("items").run(value, {});
    return sorted_by_key(keyed(pairs.items(), given[0], given[1] == "key" ? 0 : 1), given[2].truth());
}

template <bool largest>
Value extreme_filter(const Value& value, const Arguments& given) {
    const Value sorted = sorted_by_key(keyed(value.elements(), given[0], given[1]), largest);
    return item_of(sorted, 0);
}

Value unique_filter(const Value& value, const Arguments& given) {
    std::unordered_map<std::string, Values> seen;  // grouped so that equal keys meet
    Values items;
    for (const auto& [key, item] : keyed(value.elements(), given[0], given[1])) {
        Values& alike = seen[to_text(key.is_number() ? key.number() : key)];
        if (std::ranges::count(alike, key) > 0) continue;
        alike.push_back(key);
        items.push_back(item);
    }
    return Value(std::move(items), Shape::Generator);
}

Value join_filter(const Value& value, const Arguments& given) {
    const std::string separator = to_text(given[0]);
    std::string text;
    bool first = true;
    for (const Value& item : value.elements()) {
        if (!std::exchange(first, false)) text += separator;
        append_checked(text, to_text(item_at_path(item, given[1])));
    }
    return text;
}

Value sum_filter(const Value& value, const Arguments& given) {
    Value total = given[1];
    for (const Value& item : value.elements())
        total = apply_operator("+", total, item_at_path(item, given[0]));
    return total;
}

Value reverse_filter(const Value& value, const Arguments& /*given*/) {
    if (value.is(Type::Text)) return slice_of(value, None{}, None{}, -1);
    Values items = value.elements();
    std::ranges::reverse(items);
    return Value(std::move(items), value.is(Shape::Generator) ? Shape::List : Shape::Generator);
}

// map(attribute=PATH, default=VALUE), or map(FILTER, its arguments...).
Value map_filter(const Value& value, const Arguments& given) {
    Values items;
    size_t bytes = 0;
    for (const Value& item : value.truth() ? value.elements() : Values()) {
        if (given.positional.empty()) {
            const Values bound = bind_arguments("map", {{"attribute"}, {"default", None{}}}, given);
            const Value found = item_at_path(item, bound[0]);
            items.push_back(found.is(Type::Undefined) && !bound[1].is(Type::None) ? bound[1] : found);
        } else {
            const std::string& name = given[0].text();
            items.push_back(call_builtin(name, filter_named(name), item, arguments_from(given, 1)));
        }
        bytes += items.back().bytes();
        check_size(bytes);
    }
    return Value(std::move(items), Shape::Generator);
}

// The arguments are the path if `by_path`, then a test and its arguments. Without a test, truth decides.
template <bool keep, bool by_path>
Value select_filter(const Value& value, const Arguments& given) {
    constexpr size_t test = by_path ? 1 : 0;
    Values items;
    for (const Value& item : value.truth() ? value.elements() : Values()) {
        Value verdict = by_path ? item_at_path(item, given[0]) : item;
        if (given.positional.size() > test) {
            const std::string& name = given[test].text();
            verdict = call_builtin(name, test_named(name), verdict, arguments_from(given, test + 1));
        }
        if (verdict.truth() == keep) items.push_back(item);
    }
    return Value(std::move(items), Shape::Generator);
}

template <int index>
Value end_filter(const Value& value, const Arguments& /*given*/) {
    return item_of(Value(value.elements()), index);
}

}  // namespace

const Builtins& sequence_filters() {
    static const Builtin length = {
        {}, [](const Value& value, const Arguments&) { return Value(value.length()); }};
    static const Parameter cased = {"case_sensitive", false};
    static const Parameter path = {"attribute", None{}};
    static const Builtins table = {
        {"count", length},
        {"dictsort", {{cased, {"by", "key"}, {"reverse", false}}, dictsort_filter}},
        {"first", {{}, end_filter<0>}},
        {"items", {{}, items_filter}},
        {"join", {{{"d", ""}, path}, join_filter}},
        {"last", {{}, end_filter<-1>}},
        {"length", length},
        {"list", {{}, [](const Value& value, const Arguments&) { return Value(value.elements()); }}},
        {"map", {.run = map_filter, .variadic = true}},
        {"max", {{cased, path}, extreme_filter<true>}},
        {"min", {{cased, path}, extreme_filter<false>}},
        {"reject", {.run = select_filter<false, false>, .variadic = true}},
        {"rejectattr", {.run = select_filter<false, true>, .variadic = true}},
        {"reverse", {{}, reverse_filter}},
        {"select", {.run = select_filter<true, false>, .variadic = true}},
        {"selectattr", {.run = select_filter<true, true>, .variadic = true}},
        {"sort", {{{"reverse", false}, cased, path}, sort_filter}},
        {"sum", {{path, {"start", 0}}, sum_filter}},
        {"unique", {{cased, path}, unique_filter}},
    };
    return table;
}

}  // namespace reins::jinja
