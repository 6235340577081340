#include "assets/models/model_spec.h"

namespace reins {

std::vector<int64_t> ModuleShape::weight_shape() const {
    if (in == 0) return {out};
    return layout == MatrixLayout::OutIn ? std::vector{out, in} : std::vector{in, out};
}

std::vector<LinearGroup> BlockSpec::linear_groups() const {
    return {attention.query_key_value, {attention.output}, mlp.up, {mlp.down}};
}

std::vector<ModuleShape> BlockSpec::modules() const {
    std::vector<ModuleShape> all;
    for (const LinearGroup& group : linear_groups()) all.insert(all.end(), group.begin(), group.end());
    all.insert(all.end(), {attention_norm, mlp_norm});
    for (const auto* norm : {&attention.query_norm, &attention.key_norm}) {
        if (*norm) all.push_back(**norm);
    }
    return all;
}

ModuleShape ModelSpec::token_embedding() const {
    return {embedding.tokens, ModuleShape::Kind::Embedding, vocab_size, hidden_size};
}

std::vector<ModuleShape> ModelSpec::backbone_modules() const {
    std::vector<ModuleShape> all = {token_embedding()};
    for (const auto* module : {&embedding.positions, &embedding.norm, &embedding.token_types, &final_norm}) {
        if (*module) all.push_back(**module);
    }
    for (const BlockSpec& block : blocks) {
        const std::vector<ModuleShape> own = block.modules();
        all.insert(all.end(), own.begin(), own.end());
    }
    return all;
}

std::vector<ModuleShape> ModelSpec::classifier_modules(int64_t labels) const {
    constexpr auto kind = ModuleShape::Kind::Head;
    if (!classifier.pooler) return {{classifier.output, kind, labels, hidden_size}};
    return {{classifier.pooler->name, kind, hidden_size, hidden_size, true},
            {classifier.output, kind, labels, hidden_size, true}};
}

int64_t ModelSpec::layer_parameters() const {
    int64_t count = 0;
    for (const ModuleShape& module : blocks.front().modules()) count += module.out * module.in;
    return count;
}

}  // namespace reins
