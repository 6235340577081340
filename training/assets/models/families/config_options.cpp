#include "assets/models/families/config_options.h"

#include <fmt/format.h>

#include "base/problem.h"

namespace reins::families {

void refuse_option(const char* option, const Json& value) {
    throw InputError("",
                     fmt::format("The model sets {} to {}, which is not supported.", option, value.dump()),
                     "Choose another model.");
}

void require_option(const Json& config, const char* option, const Json& supported) {
    if (option_or(config, option, supported) != supported) refuse_option(option, config[option]);
}

}  // namespace reins::families
