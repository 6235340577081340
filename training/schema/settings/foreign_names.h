// Other trainers' names for the settings, for the form's search and for the error about an unknown setting.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reins {

struct ForeignName {
    std::string library;
    std::string name;  // dotted, if the library nests its settings
    std::string key;   // the setting in Reins; empty if there is none
    // What to know before copying a value over. Empty if the value means the same.
    std::string difference;
};

const std::vector<ForeignName>& foreign_names();

// The rows whose name is `name`, or ends with it after a dot, as `rollout.n` and `kl_loss_coef` do. Rows that
// `algorithm` can use come first.
std::vector<const ForeignName*> find_foreign_names(std::string_view name, std::string_view algorithm);

// "It applies to grpo, not to ppo." Empty if `algorithm` can use the row's setting, or if there is none.
std::string why_not_applicable(const ForeignName& foreign, std::string_view algorithm);
// The algorithms that can use the row's setting. Empty means all.
std::vector<std::string> algorithms_using(const ForeignName& foreign);

}  // namespace reins
