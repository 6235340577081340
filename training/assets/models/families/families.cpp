#include "assets/models/families/families.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace reins {

const std::vector<ModelFamily>& model_families() {
    static const std::vector<ModelFamily> table = [] {
        std::vector<ModelFamily> rows;
#define REINS_ADD_FAMILY(name) rows.emplace_back(families::name()).type = #name;
        REINS_MODEL_FAMILIES(REINS_ADD_FAMILY)
#undef REINS_ADD_FAMILY
        return rows;
    }();
    return table;
}

const ModelFamily* guess_model_family(std::string name) {
    std::ranges::transform(name, name.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    const ModelFamily* best = nullptr;
    std::pair<size_t, size_t> best_match;  // the word's end, and its length
    for (const ModelFamily& family : model_families()) {
        std::vector<std::string> words = family.aliases;
        words.push_back(family.type);
        for (const std::string& word : words) {
            const size_t start = name.rfind(word);
            const std::pair match{start + word.size(), word.size()};
            if (start == std::string::npos || match <= best_match) continue;
            best = &family;
            best_match = match;
        }
    }
    return best;
}

}  // namespace reins
