#include "formats/tokenizers/stages.h"

#include <fmt/format.h>

#include "base/problem.h"

namespace reins {

TokenId checked_id(const StageSpec& id, const std::string& token) {
    constexpr int64_t max_id = 10'000'000;  // far above any real vocabulary
    if (!id.is_number_integer() || id.get<int64_t>() < 0 || id.get<int64_t>() > max_id)
        throw DamagedTokenizer(fmt::format("the id of \"{}\" is not an integer from 0 to {}", token, max_id));
    return id.get<TokenId>();
}

size_t checked_count(const StageSpec& spec, const std::string& key) {
    if (!spec.at(key).is_number_unsigned())
        throw DamagedTokenizer("its " + key + " is not a non-negative integer");
    return spec[key].get<size_t>();
}

std::string inserted_text(const StageSpec& spec, const std::string& key) {
    constexpr size_t max_bytes = 100;
    auto text = spec.at(key).get<std::string>();
    if (text.size() > max_bytes)
        throw UnsupportedTokenizer(fmt::format("a stage whose {} is longer than {} bytes", key, max_bytes));
    return text;
}

void check_growth(size_t before, size_t after) {
    // Real tokenizers reach 6: a space becomes the three bytes of ▁, and ByteLevel turns each byte into two.
    constexpr size_t max_ratio = 32;
    constexpr size_t slack = 4096;
    if (after <= max_ratio * before + slack) return;
    throw InputError("", fmt::format("The tokenizer makes a text more than {} times as long.", max_ratio),
                     "Copy or download its files again.");
}

size_t stage_bytes(const std::string& text) {
    return text.size();
}

size_t stage_bytes(const Pieces& pieces) {
    size_t bytes = pieces.size();
    for (const std::string& piece : pieces) bytes += piece.size();
    return bytes;
}

size_t stage_bytes(const Words& words) {
    return stage_bytes(words.pieces);
}

size_t stage_bytes(const Tokens& ids) {
    return ids.size();
}

std::vector<const StageSpec*> sequence_members(const StageSpec& spec, const char* list_key) {
    if (spec.is_null()) return {};
    if (spec.at("type") != "Sequence") return {&spec};
    std::vector<const StageSpec*> members;
    for (const StageSpec& member : spec.at(list_key)) {
        for (const StageSpec* inner : sequence_members(member, list_key)) members.push_back(inner);
    }
    return members;
}

}  // namespace reins
