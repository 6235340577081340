#include "schema/replies/reply.h"

namespace reins {

void append_fields(Json& object, Json fields) {
    if (object.empty() && fields.is_object()) return object.swap(fields);
    for (auto field = fields.begin(); field != fields.end(); ++field) object[field.key()] = std::move(*field);
}

}  // namespace reins
