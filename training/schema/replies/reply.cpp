#include "schema/replies/reply.h"

namespace reins {

void append_fields(Json& object, Json fields) {
    if (object.empty() && fields.is_object()) return object.swap(fields);
    if (fields.empty()) return;
    auto& added = fields.get_ref<Json::object_t&>();
    auto& members = object.get_ref<Json::object_t&>();
    // An object that grows by itself copies its values, because its keys are const.
    if (const size_t needed = members.size() + added.size(); needed > members.capacity()) {
        Json::object_t larger;
        larger.reserve(needed);
        for (auto& [key, value] : members) larger.emplace_back(key, std::move(value));
        members.swap(larger);
    }
    for (auto& [key, value] : added) members[key] = std::move(value);
}

}  // namespace reins
