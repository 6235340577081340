#include "schema/ranks/token_budget.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(TokenBudget, field("cache_tokens", it.cache_tokens), field("pass_tokens", it.pass_tokens))

}  // namespace reins
