// Post-processors: add a tokenizer's special tokens around one sequence.
#include "formats/tokenizers/stages.h"

namespace reins {
namespace {

PostProcessor surround_with(Tokens before, Tokens after) {
    return [before = std::move(before), after = std::move(after)](Tokens ids) {
        ids.insert(ids.begin(), before.begin(), before.end());
        ids.insert(ids.end(), after.begin(), after.end());
        return ids;
    };
}

PostProcessor cls_sep_processor(const StageSpec& spec) {
    return surround_with({checked_id(spec.at("cls").at(1), "cls")},
                         {checked_id(spec.at("sep").at(1), "sep")});
}

// ByteLevel only adjusts offsets, which Reins does not use.
PostProcessor byte_level_processor(const StageSpec& /*spec*/) {
    return surround_with({}, {});
}

PostProcessor template_processor(const StageSpec& spec) {
    constexpr size_t max_added = 1000;
    Tokens before;
    Tokens after;
    int texts = 0;
    for (const StageSpec& item : spec.at("single")) {
        if (item.contains("Sequence")) {
            ++texts;
            continue;
        }
        const auto name = item.at("SpecialToken").at("id").get<std::string>();
        for (const StageSpec& id : spec.at("special_tokens").at(name).at("ids")) {
            (texts == 0 ? before : after).push_back(checked_id(id, name));
        }
        if (before.size() + after.size() > max_added)
            throw UnsupportedTokenizer("a TemplateProcessing that adds more than " +
                                       std::to_string(max_added) + " tokens");
    }
    if (texts != 1)
        throw UnsupportedTokenizer("a TemplateProcessing that does not hold the text exactly once");
    return surround_with(std::move(before), std::move(after));
}

}  // namespace

PostProcessor make_post_processor(const StageSpec& spec) {
    static const StageTable<PostProcessor> table = {
        {"BertProcessing", cls_sep_processor},
        {"ByteLevel", byte_level_processor},
        {"RobertaProcessing", cls_sep_processor},
        {"TemplateProcessing", template_processor},
    };
    return make_stage(table, "post-processor", "processors", spec);
}

}  // namespace reins
