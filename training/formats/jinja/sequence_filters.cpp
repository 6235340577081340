// The filters that iterate over a list, a mapping or the characters of a string.
#include <algorithm>
#include <unordered_map>

#include "formats/jinja/access.h"
#include "formats/jinja/builtins.h"
#include "formats/jinja/operators.h"
#include "formats/jinja/printing.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

Arguments arguments_from(const Arguments& args, size_t first) {
    return {Values(args.positional.begin() + static_cast<int64_t>(first), args.positional.end()), args.named};
}

// Returns (sort key, item) pairs.
Entries keyed(const Values& items, const Value& case_sensitive, const Value& path) {
    Entries pairs;
    for (const Value& item : items) {
        const Value key = item_at_path(item, path);
        pairs.emplace_back(key.is(Type::String) && !case_sensitive.truthy() ? lower_case(key.text()) : key,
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

Value sort_filter(const Value& value, const Arguments& args) {
    if (to_text(args[2]).find(',') != std::string::npos) throw unsupported("sorting by several attributes");
    return sorted_by_key(keyed(value.elements(), args[1], args[2]), args[0].truthy());
}

Value items_filter(const Value& value, const Arguments& args) {
    if (value.is(Type::Undefined)) return Value(Values(), SequenceKind::Generator);
    return Value(mapping_methods().at("items").run(value, args).items(), SequenceKind::Generator);
}

Value dictsort_filter(const Value& value, const Arguments& args) {
    if (args[1] != "key" && args[1] != "value") throw args[1].type_error(R"("key" or "value")");
    const Value pairs = mapping_methods().at("items").run(value, {});
    return sorted_by_key(keyed(pairs.items(), args[0], args[1] == "key" ? 0 : 1), args[2].truthy());
}

template <bool largest>
Value min_max_filter(const Value& value, const Arguments& args) {
    const Value sorted = sorted_by_key(keyed(value.elements(), args[0], args[1]), largest);
    return item_of(sorted, 0);
}

Value unique_filter(const Value& value, const Arguments& args) {
    std::unordered_map<std::string, Values> seen;  // buckets, in which equal keys fall together
    Values items;
    for (const auto& [key, item] : keyed(value.elements(), args[0], args[1])) {
        Values& bucket = seen[to_text(key.is_number() ? key.number() : key)];
        if (std::ranges::count(bucket, key) > 0) continue;
        bucket.push_back(key);
        items.push_back(item);
    }
    return Value(std::move(items), SequenceKind::Generator);
}

Value join_filter(const Value& value, const Arguments& args) {
    const std::string separator = to_text(args[0]);
    std::string text;
    bool first = true;
    for (const Value& item : value.elements()) {
        if (!std::exchange(first, false)) text += separator;
        append_checked(text, to_text(item_at_path(item, args[1])));
    }
    return text;
}

Value sum_filter(const Value& value, const Arguments& args) {
    Value total = args[1];
    for (const Value& item : value.elements())
        total = apply_operator("+", total, item_at_path(item, args[0]));
    return total;
}

Value reverse_filter(const Value& value, const Arguments& /*args*/) {
    if (value.is(Type::String)) return slice_of(value, None{}, None{}, -1);
    Values items = value.elements();
    std::ranges::reverse(items);
    return Value(std::move(items),
                 value.is(SequenceKind::Generator) ? SequenceKind::List : SequenceKind::Generator);
}

// map(attribute=PATH, default=VALUE), or map(FILTER, its arguments...).
Value map_filter(const Value& value, const Arguments& args) {
    Values items;
    size_t bytes = 0;
    for (const Value& item : value.truthy() ? value.elements() : Values()) {
        if (args.positional.empty()) {
            const Values bound = bind_arguments("map", {{"attribute"}, {"default", None{}}}, args);
            const Value found = item_at_path(item, bound[0]);
            items.push_back(found.is(Type::Undefined) && !bound[1].is(Type::None) ? bound[1] : found);
        } else {
            const std::string& name = args[0].text();
            items.push_back(call_builtin(name, filter_named(name), item, arguments_from(args, 1)));
        }
        bytes += items.back().bytes();
        check_size(bytes);
    }
    return Value(std::move(items), SequenceKind::Generator);
}

// The arguments are the path if `by_path`, then a test and its arguments. Without a test, truthiness decides.
template <bool keep, bool by_path>
Value select_filter(const Value& value, const Arguments& args) {
    constexpr size_t test = by_path ? 1 : 0;
    Values items;
    for (const Value& item : value.truthy() ? value.elements() : Values()) {
        Value verdict = by_path ? item_at_path(item, args[0]) : item;
        if (args.positional.size() > test) {
            const std::string& name = args[test].text();
            verdict = call_builtin(name, test_named(name), verdict, arguments_from(args, test + 1));
        }
        if (verdict.truthy() == keep) items.push_back(item);
    }
    return Value(std::move(items), SequenceKind::Generator);
}

template <int index>
Value first_last_filter(const Value& value, const Arguments& /*args*/) {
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
        {"first", {{}, first_last_filter<0>}},
        {"items", {{}, items_filter}},
        {"join", {{{"d", ""}, path}, join_filter}},
        {"last", {{}, first_last_filter<-1>}},
        {"length", length},
        {"list", {{}, [](const Value& value, const Arguments&) { return Value(value.elements()); }}},
        {"map", {.run = map_filter, .variadic = true}},
        {"max", {{cased, path}, min_max_filter<true>}},
        {"min", {{cased, path}, min_max_filter<false>}},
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
