#include "app/backend/link_state.h"

#include "schema/hosts/hosts.h"

namespace reins::app {

LinkState link_after_failure(int status, const QString& errors) {
    const bool needs_user = status == kHostUnusable || status == 2;
    const QString words = errors.section("error: ", -1).trimmed();
    return {needs_user ? LinkState::Kind::ShutOut : LinkState::Kind::Down,
            words.isEmpty() ? "`reins` ended without saying why." : words};
}

}  // namespace reins::app
