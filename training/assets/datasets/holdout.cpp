#include "assets/datasets/holdout.h"

#include <algorithm>
#include <cmath>

#include "base/fnv_hash.h"
#include "base/random.h"

namespace reins {
namespace {

// FNV-1a, plus a mixing step because FNV-1a mixes the last bytes poorly. A change here would change the split
// of stored runs.
uint64_t stable_hash(const std::string& text) {
    return Random(RandomPurpose::DataOrder, {fnv1a(text)}).next();
}

}  // namespace

std::string prompt_identity(const ExampleRow& example) {
    const Row& row = example.row;
    std::string identity = row.chat.is_null() ? row.prompt : "";
    for (const Json& message : row.chat) {
        if (&message != &row.chat.front()) identity += '\0';
        identity += message["content"].get_ref<const std::string&>();
    }
    return identity.empty() && !example.responses.empty() ? example.responses.front().dump() : identity;
}

std::vector<bool> holdout_mask(ExampleRows& rows, double fraction) {
    std::vector<uint64_t> hashes;
    rows.each([&](const ExampleRow& row) { hashes.push_back(stable_hash(prompt_identity(row))); });
    std::vector<uint64_t> prompts = hashes;
    std::ranges::sort(prompts);
    prompts.erase(std::unique(prompts.begin(), prompts.end()), prompts.end());
    if (prompts.size() < 2) {
        throw InputError("data.holdout", "All rows have the same prompt, so no eval set can be split off.",
                         "Add rows with other prompts, or set this to 0.");
    }
    const auto count = std::clamp<int64_t>(std::llround(fraction * static_cast<double>(prompts.size())), 1,
                                           std::ssize(prompts) - 1);
    std::vector<bool> is_eval;
    is_eval.reserve(hashes.size());
    for (const uint64_t hash : hashes) is_eval.push_back(hash < prompts[count]);
    return is_eval;
}

}  // namespace reins
