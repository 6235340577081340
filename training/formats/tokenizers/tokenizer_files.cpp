#include "formats/tokenizers/tokenizer_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/json/json_limits.h"
#include "base/problem.h"

namespace reins {
namespace {

StageSpec parse_spec(const std::string& text, const std::string& name) {
    if (nests_too_deeply(text))
        throw DamagedTokenizer(fmt::format("{} nests more than {} levels deep", name, kMaxJsonDepth));
    try {
        return StageSpec::parse(text);
    } catch (const StageSpec::exception& error) {
        throw DamagedTokenizer(name + " is not valid JSON: " + parse_failure(error));
    }
}

// Null if there is no such file.
StageSpec read_spec(const fs::path& file) {
    return fs::exists(file) ? parse_spec(read_file(file), file.filename()) : StageSpec();
}

Pieces read_entries(const fs::path& file) {
    std::istringstream in(read_file(file));
    Pieces lines;
    for (std::string line; std::getline(in, line);) {
        if (line.ends_with('\r')) line.pop_back();
        if (lines.empty() && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
        lines.push_back(line);
    }
    return lines;
}

// A token is written as its text, or as an object with options.
std::string content_of(const StageSpec& token) {
    if (token.is_null()) return "";
    return (token.is_object() ? token.at("content") : token).get<std::string>();
}

StageSpec cls_and_sep(const StageSpec& spec, const StageSpec& settings) {
    StageSpec processor = {{"type", "BertProcessing"}};
    for (const std::string role : {"cls", "sep"}) {
        const std::string token = content_of(settings.at(role + "_token"));
        const StageSpec& added = spec_entry(spec, "added_tokens");
        const auto match = std::find_if(added.begin(), added.end(),
                                        [&](const StageSpec& entry) { return content_of(entry) == token; });
        processor[role] = {token,
                           match != added.end() ? match->at("id") : spec.at("model").at("vocab").at(token)};
    }
    return processor;
}

void use_bert_stages(StageSpec& spec, const StageSpec& settings) {
    spec["model"] = {{"type", "WordPiece"},
                     {"unk_token", content_of(settings.at("unk_token"))},
                     {"vocab", std::move(spec["model"]["vocab"])}};
    spec["normalizer"] = {{"type", "BertNormalizer"},
                          {"lowercase", spec_entry(settings, "do_lower_case")},
                          {"strip_accents", spec_entry(settings, "strip_accents")},
                          {"handle_chinese_chars", spec_entry(settings, "tokenize_chinese_chars")}};
    spec["pre_tokenizer"] = {{"type", "BertPreTokenizer"}};
    spec["post_processor"] = cls_and_sep(spec, settings);
    spec["decoder"] = {{"type", "WordPiece"}};
}

void use_plain_bpe(StageSpec& spec) {
    StageSpec& model = spec.at("model");
    model = {
        {"type", "BPE"}, {"vocab", std::move(model.at("vocab"))}, {"merges", std::move(model.at("merges"))}};
    spec["normalizer"] = nullptr;
}

void use_gpt2_stages(StageSpec& spec, const StageSpec& settings) {
    use_plain_bpe(spec);
    spec["pre_tokenizer"] = {{"type", "ByteLevel"},
                             {"add_prefix_space", spec_option(settings, "add_prefix_space", false)}};
    spec["decoder"] = {{"type", "ByteLevel"}};
}

// This class also replaces the post-processor, with one that adds no tokens.
void use_gpt_neox_stages(StageSpec& spec, const StageSpec& settings) {
    use_gpt2_stages(spec, settings);
    spec["normalizer"] = {{"type", "NFC"}};
    spec["post_processor"] = nullptr;
}

void use_roberta_stages(StageSpec& spec, const StageSpec& settings) {
    use_gpt2_stages(spec, settings);
    spec["post_processor"] = cls_and_sep(spec, settings);
}

void use_qwen2_stages(StageSpec& spec, const StageSpec& settings) {
    const char* words = R"((?i:'(?:[stmd]|re|ve|ll))|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|)"
                        R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
    use_gpt2_stages(spec, settings);
    StageSpec bytes = spec["pre_tokenizer"];
    bytes["use_regex"] = false;
    const StageSpec split = {{"type", "Split"}, {"pattern", {{"Regex", words}}}, {"behavior", "Isolated"}};
    spec["normalizer"] = {{"type", "NFC"}};
    spec["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", {split, bytes}}};
}

// DeepSeek's byte-level tokenizers also name Llama's class. transformers exempts them by the model's name.
bool is_byte_level(const StageSpec& spec) {
    return spec_entry(spec, "decoder").dump().find("ByteLevel") != std::string::npos;
}

void use_llama_stages(StageSpec& spec, const StageSpec& settings) {
    if (is_byte_level(spec)) return;
    use_plain_bpe(spec);
    spec["model"].update({{"fuse_unk", true}, {"byte_fallback", true}});
    const bool adds_space = spec_option(settings, "add_prefix_space", true);
    const char* scheme = !adds_space ? "never" : spec_option(settings, "legacy", false) ? "always" : "first";
    spec["pre_tokenizer"] = {
        {"type", "Metaspace"}, {"replacement", "▁"}, {"prepend_scheme", scheme}, {"split", false}};
    spec["decoder"] = StageSpec::parse(R"({"type": "Sequence", "decoders": [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"}, {"type": "Fuse"}]})");
    if (adds_space)
        spec["decoder"]["decoders"].push_back(
            {{"type", "Strip"}, {"content", " "}, {"start", 1U}, {"stop", 0U}});
}

StageSpec read_word_list(const fs::path& folder, const StageSpec& settings) {
    if (!spec_option(settings, "do_basic_tokenize", true))
        throw UnsupportedTokenizer("do_basic_tokenize: false");
    if (!spec_entry(settings, "never_split").empty()) throw UnsupportedTokenizer("never_split");
    StageSpec vocabulary;
    TokenId id = 0;
    for (const std::string& token : read_entries(folder / "vocab.txt")) vocabulary[token] = id++;
    return {{"vocab", std::move(vocabulary)}};
}

StageSpec read_merges(const fs::path& folder, const StageSpec& settings) {
    for (const std::string option : {"add_bos_token", "add_eos_token"}) {
        if (spec_option(settings, option, false))
            throw UnsupportedTokenizer(option + " without a tokenizer.json");
    }
    Pieces merges = read_entries(folder / "merges.txt");
    std::erase_if(merges,
                  [](const std::string& line) { return line.empty() || line.starts_with("#version"); });
    return {{"vocab", read_spec(folder / "vocab.json")}, {"merges", merges}};
}

// What transformers hard-codes in a tokenizer class. The class overrides everything in tokenizer.json except
// the vocabulary, merges and post-processor.
struct TokenizerFamily {
    Pieces names;  // classes and model types
    StageSpec (*read_old_model)(const fs::path& folder, const StageSpec& settings);  // may be null
    void (*use_stages)(StageSpec& spec, const StageSpec& settings);
    const char* special_tokens;
};

const TokenizerFamily* family_named(const std::string& name) {
    static const std::vector<TokenizerFamily> families = {
        {{"BertTokenizer", "DistilBertTokenizer", "bert", "distilbert"},
         read_word_list,
         use_bert_stages,
         R"({"unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]", "pad_token": "[PAD]",
             "mask_token": "[MASK]"})"},
        {{"GPT2Tokenizer", "CodeGenTokenizer", "gpt2"},
         read_merges,
         use_gpt2_stages,
         R"({"unk_token": "<|endoftext|>", "bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>"})"},
        {{"GPTNeoXTokenizer", "gpt_neox"},
         nullptr,
         use_gpt_neox_stages,
         R"({"unk_token": "<|endoftext|>", "bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>",
             "pad_token": "<|padding|>"})"},
        {{"LlamaTokenizer"},
         nullptr,
         use_llama_stages,
         R"({"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"})"},
        {{"Qwen2Tokenizer", "qwen2", "qwen3"},
         read_merges,
         use_qwen2_stages,
         R"({"unk_token": "<|endoftext|>", "eos_token": "<|endoftext|>", "pad_token": "<|endoftext|>"})"},
        {{"RobertaTokenizer", "roberta"},
         read_merges,
         use_roberta_stages,
         R"({"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "cls_token": "<s>",
             "sep_token": "</s>", "pad_token": "<pad>", "mask_token": "<mask>"})"},
    };
    for (const TokenizerFamily& family : families) {
        if (std::ranges::count(family.names, name) > 0) return &family;
    }
    return nullptr;
}

// Classes, and model types without a class, for which tokenizer.json is used unchanged.
bool follows_file(const std::string& name) {
    return name.empty() || name == "PreTrainedTokenizer" || name == "TokenizersBackend" ||
           name == "PythonBackend" || std::islower(static_cast<unsigned char>(name.front())) != 0;
}

// A class or a model type, chosen as AutoTokenizer does. Empty if the files do not identify one.
std::string family_name(const fs::path& folder, const StageSpec& settings) {
    const bool old_files = !fs::exists(folder / "tokenizer.json");
    const StageSpec model = read_spec(folder / "config.json");
    auto type = spec_option<std::string>(model, "model_type", "");
    if (type == "qwen2" || type == "mistral" || type == "phi3")
        return type;  // transformers ignores tokenizer_class for these
    auto name = spec_option(settings, "tokenizer_class", spec_option(model, "tokenizer_class", type));
    if (name.ends_with("Fast")) name.resize(name.size() - 4);
    if (!name.empty() || !old_files) return name;
    if (fs::exists(folder / "vocab.txt")) return "bert";
    // Other families use the same two files but split words differently, so accept only GPT-2's vocabulary.
    constexpr TokenId gpt2_eos = 50256;
    return spec_entry(read_spec(folder / "vocab.json"), "<|endoftext|>") == gpt2_eos ? "gpt2" : "";
}

// The family's default special tokens, overridden by tokenizer_config.json and special_tokens_map.json.
StageSpec settings_of(const fs::path& folder, const StageSpec& config, const TokenizerFamily* family) {
    StageSpec settings = family != nullptr ? StageSpec::parse(family->special_tokens) : StageSpec::object();
    const StageSpec older = read_spec(folder / "special_tokens_map.json");
    // As in transformers, special_tokens_map.json wins unless the config has added_tokens_decoder.
    const bool newer = config.contains("added_tokens_decoder");
    for (const StageSpec* layer : {newer ? &older : &config, newer ? &config : &older}) {
        if (!layer->is_null()) settings.update(*layer);
    }
    return settings;
}

StageSpec added_tokens_of_old_files(const fs::path& folder, const StageSpec& settings,
                                    const StageSpec& vocabulary) {
    std::map<std::string, StageSpec> tokens;
    const StageSpec plain = read_spec(folder / "added_tokens.json");
    for (const auto& [content, id] : plain.items()) tokens[content] = {{"id", id}, {"content", content}};
    for (const auto& [id, token] : spec_entry(settings, "added_tokens_decoder").items()) {
        (tokens[content_of(token)] = token)["id"] = parse_spec(id, "an id in added_tokens_decoder");
    }

    StageSpec special = spec_option(settings, "additional_special_tokens", StageSpec::array());
    for (const std::string role : {"bos", "eos", "unk", "sep", "pad", "cls", "mask"}) {
        special.push_back(spec_entry(settings, role + "_token"));
    }
    for (const StageSpec& token : special) {
        const std::string content = content_of(token);
        if (content.empty()) continue;
        if (!tokens.contains(content)) {
            if (!vocabulary.contains(content)) {
                throw DamagedTokenizer("its vocabulary lacks the special token \"" + content + "\"");
            }
            tokens[content] = token.is_object() ? token : StageSpec{{"content", content}};
            tokens[content]["id"] = vocabulary[content];
        }
        tokens[content]["special"] = true;
    }
    StageSpec list = StageSpec::array();
    for (const auto& [content, token] : tokens) list.push_back(token);
    return list;
}

// Added tokens by id. The config's added_tokens_decoder overrides the other sources.
std::map<int64_t, StageSpec> listed_tokens(const fs::path& folder, const StageSpec& settings,
                                           const StageSpec& in_file) {
    std::map<int64_t, StageSpec> listed;
    if (settings.contains("added_tokens_decoder")) {
        for (const auto& [id, token] : settings["added_tokens_decoder"].items())
            listed[parse_spec(id, "an id in added_tokens_decoder").get<int64_t>()] = token;
        return listed;
    }
    const StageSpec plain = read_spec(folder / "added_tokens.json");
    for (const auto& [content, id] : plain.items()) listed[id.get<int64_t>()] = {{"content", content}};
    for (const StageSpec& token : in_file) listed[checked_id(token.at("id"), content_of(token))] = token;
    return listed;
}

// Tokens with a role, such as eos_token, come first. The flag is true for those.
std::vector<std::pair<StageSpec, bool>> named_special_tokens(const StageSpec& settings) {
    const Pieces roles = {"bos_token", "eos_token", "unk_token", "sep_token",
                          "pad_token", "cls_token", "mask_token"};
    std::vector<std::pair<StageSpec, bool>> tokens;
    for (const std::string& role : roles) tokens.emplace_back(spec_entry(settings, role), true);
    for (const auto& [key, token] : settings.items()) {
        if (key.ends_with("_token") && token.is_string() && std::ranges::count(roles, key) == 0)
            tokens.emplace_back(token, true);
    }
    const StageSpec& extra = spec_entry(settings, "extra_special_tokens");
    for (const StageSpec& token : settings.contains("extra_special_tokens")
                                      ? extra
                                      : spec_entry(settings, "additional_special_tokens"))
        tokens.emplace_back(token, extra.is_object());
    std::erase_if(tokens, [](const auto& entry) { return content_of(entry.first).empty(); });
    return tokens;
}

// As in transformers, a token that the vocabulary lacks gets the next free id, whatever id a file lists.
// `keeps_file` is false if the class rebuilds its tokenizer.
void resolve_added_tokens(const fs::path& folder, const StageSpec& settings, bool keeps_file,
                          StageSpec& spec) {
    const StageSpec in_file = spec_entry(spec, "added_tokens");
    const StageSpec& vocabulary = spec.at("model").at("vocab");
    if (!vocabulary.is_object()) return;
    std::map<std::string, StageSpec> tokens;
    int64_t next = std::ssize(vocabulary);
    for (const StageSpec& token : keeps_file ? in_file : StageSpec()) {
        tokens[content_of(token)] = token;
        next = std::max<int64_t>(next, checked_id(token.at("id"), content_of(token)) + 1);
    }
    const auto add = [&](StageSpec token) -> StageSpec& {
        const std::string content = content_of(token);
        token["id"] = tokens.contains(content)       ? tokens[content]["id"]
                      : vocabulary.contains(content) ? vocabulary[content]
                                                     : StageSpec(next++);
        return tokens[content] = std::move(token);
    };
    const auto named = named_special_tokens(settings);
    for (const auto& entry : listed_tokens(folder, settings, in_file)) {
        const std::string content = content_of(entry.second);
        const bool has_role = std::ranges::any_of(
            named, [&](const auto& match) { return match.second && content_of(match.first) == content; });
        const bool is_new = !tokens.contains(content);
        if (StageSpec& token = add(entry.second); has_role && is_new) token["special"] = true;
    }
    for (const auto& entry : named) {
        const std::string content = content_of(entry.first);
        if (tokens.contains(content)) continue;
        const bool is_invented = !vocabulary.contains(content);
        // The model could never generate such an EOS token. The tokenizer rejects it as missing.
        if (is_invented && content == content_of(spec_entry(settings, "eos_token"))) continue;
        add(entry.first.is_object() ? entry.first : StageSpec{{"content", content}})
            .update({{"special", true}, {"invented", is_invented}});
    }
    spec["added_tokens"] = StageSpec::array();
    for (const auto& entry : tokens) spec["added_tokens"].push_back(entry.second);
}

}  // namespace

std::string tokenizer_class(const fs::path& folder) {
    std::string name;
    with_tokenizer_errors(folder,
                          [&] { name = family_name(folder, read_spec(folder / "tokenizer_config.json")); });
    const TokenizerFamily* family = family_named(name);
    return family != nullptr ? family->names.front() : "PreTrainedTokenizerFast";
}

std::string portable_tokenizer_class(const fs::path& folder) {
    const std::string name = tokenizer_class(folder);
    return name == "LlamaTokenizer" && is_byte_level(read_spec(folder / "tokenizer.json"))
               ? "PreTrainedTokenizerFast"
               : name;
}

TokenizerFiles read_tokenizer_files(const fs::path& folder) {
    const auto has = [&](const char* name) { return fs::exists(folder / name); };
    if (!has("tokenizer.json") && !has("vocab.txt") && !(has("vocab.json") && has("merges.txt"))) {
        throw InputError(
            "", folder.string() + " has no tokenizer.json, vocab.txt, or vocab.json with merges.txt.",
            "Save the model's tokenizer there with save_pretrained(FOLDER) in transformers.");
    }
    const StageSpec config = read_spec(folder / "tokenizer_config.json");
    const std::string name = family_name(folder, config);
    const TokenizerFamily* family = family_named(name);
    const StageSpec settings = settings_of(folder, config, family);

    TokenizerFiles files{read_spec(folder / "tokenizer.json"), content_of(spec_entry(settings, "eos_token"))};
    for (const char* option : {"split_special_tokens", "fix_mistral_regex", "fast_tokenizer_files"}) {
        if (const StageSpec& value = spec_entry(settings, option); !value.empty() && value != false)
            throw UnsupportedTokenizer(option);
    }
    if (has("tokenizer.json")) {
        if (family == nullptr && !follows_file(name))
            throw UnsupportedTokenizer("the tokenizer_class " + name);
        resolve_added_tokens(folder, settings, family == nullptr, files.spec);
        if (family != nullptr) family->use_stages(files.spec, settings);
        return files;
    }
    if (name.empty()) {
        throw InputError(
            "", folder.string() + " does not say which tokenizer its vocab.json belongs to.",
            "Add the model's tokenizer.json, or a tokenizer_config.json with its tokenizer_class.");
    }
    if (family == nullptr || family->read_old_model == nullptr)
        throw UnsupportedTokenizer("the tokenizer of " + name + " without a tokenizer.json");
    files.spec["model"] = family->read_old_model(folder, settings);
    files.spec["added_tokens"] = added_tokens_of_old_files(folder, settings, files.spec["model"]["vocab"]);
    family->use_stages(files.spec, settings);
    return files;
}

void with_tokenizer_errors(const fs::path& folder, const std::function<void()>& reading) {
    const auto damaged = [&](const std::string& cause) {
        return InputError("", fmt::format("The tokenizer in {} is damaged: {}.", folder.string(), cause),
                          "Copy or download its files again.");
    };
    try {
        reading();
    } catch (const UnsupportedTokenizer& part) {
        throw InputError("",
                         fmt::format("The tokenizer in {} uses {}, which Reins does not support.",
                                     folder.string(), part.what()),
                         "Choose a model whose tokenizer.json is BPE like GPT-2's, Llama's or Qwen's, or "
                         "WordPiece like BERT's.");
    } catch (const DamagedTokenizer& error) {
        throw damaged(error.what());
    } catch (const StageSpec::exception& error) {
        throw damaged(parse_failure(error));
    }
}

std::map<std::string, std::string> read_special_tokens(const fs::path& folder) {
    std::map<std::string, std::string> tokens;
    with_tokenizer_errors(folder, [&] {
        const StageSpec config = read_spec(folder / "tokenizer_config.json");
        StageSpec settings = settings_of(folder, config, family_named(family_name(folder, config)));
        const StageSpec extra = spec_entry(settings, "extra_special_tokens");
        if (extra.is_object()) settings.update(extra);
        for (const auto& [role, token] : settings.items()) {
            if (role.ends_with("_token") && (token.is_string() || token.is_object()))
                tokens[role] = content_of(token);
        }
    });
    return tokens;
}

}  // namespace reins
