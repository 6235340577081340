// Attribute access, indexing and slicing: a.b, a[b] and a[b:c:d]. A missing member is undefined.
#pragma once

#include <string>

#include "formats/jinja/value.h"

namespace reins::jinja {

// As in Jinja, a dot finds a method before an entry of the same name, and brackets find the entry first.
Value attribute_of(const Value& owner, const std::string& name);
Value item_of(const Value& owner, const Value& key);
// Follows a path such as "function.name", as filters accept. A path of None returns `owner` itself.
Value item_at_path(const Value& owner, const Value& path);
// Pass None for an omitted bound.
Value slice_of(const Value& owner, const Value& start, const Value& stop, const Value& step);

}  // namespace reins::jinja
