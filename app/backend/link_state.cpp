#include "app/backend/link_state.h"

#include "base/problem.h"
#include "schema/hosts/hosts.h"

namespace reins::app {

LinkState link_after_failure(int status, const QString& errors) {
    const bool needs_user = status == kHostUnusable || status == kInvalidInputStatus;
    const QString message = errors.section("error: ", -1).trimmed();
    return {needs_user ? LinkState::Kind::NeedsUser : LinkState::Kind::Down,
            message.isEmpty() ? "`reins` exited without an error message." : message};
}

}  // namespace reins::app
