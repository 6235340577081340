#include "text/tokenizer_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "contract/json_limits.h"
#include "contract/problem.h"

namespace reins {
namespace {

StageSpec parse_spec(const std::string& text, const std::string& name) {
    if (nests_too_deeply(text))
        throw DamagedTokenizer(fmt::format("{} nests more than {} levels deep", name, kDeepestJson));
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

StageSpec cls_and_sep(const StageSpec& vocabulary, const StageSpec& settings) {
    StageSpec processor = {{"type", "BertProcessing"}};
    for (const std::string role : {"cls", "sep"}) {
        const std::string token = content_of(settings.at(role + "_token"));
        processor[role] = {token, vocabulary.at(token)};
    }
    return processor;
}

StageSpec bert_spec(const fs::path& folder, const StageSpec& settings) {
    if (!spec_option(settings, "do_basic_tokenize", true))
        throw UnsupportedTokenizer("do_basic_tokenize: false");
    if (!spec_entry(settings, "never_split").empty()) throw UnsupportedTokenizer("never_split");
    StageSpec spec;
    spec["model"] = {{"type", "WordPiece"}, {"unk_token", content_of(settings.at("unk_token"))}};
    StageSpec& vocabulary = spec["model"]["vocab"];
    TokenId id = 0;
    for (const std::string& token : read_entries(folder / "vocab.txt")) vocabulary[token] = id++;
    spec["normalizer"] = {{"type", "BertNormalizer"},
                          {"lowercase", spec_entry(settings, "do_lower_case")},
                          {"strip_accents", spec_entry(settings, "strip_accents")},
                          {"handle_chinese_chars", spec_entry(settings, "tokenize_chinese_chars")}};
    spec["pre_tokenizer"]["type"] = "BertPreTokenizer";
    spec["post_processor"] = cls_and_sep(vocabulary, settings);
    spec["decoder"]["type"] = "WordPiece";
    return spec;
}

StageSpec gpt2_spec(const fs::path& folder, const StageSpec& settings) {
    for (const std::string option : {"add_bos_token", "add_eos_token"}) {
        if (spec_option(settings, option, false))
            throw UnsupportedTokenizer(option + " without a tokenizer.json");
    }
    Pieces merges = read_entries(folder / "merges.txt");
    std::erase_if(merges,
                  [](const std::string& line) { return line.empty() || line.starts_with("#version"); });
    StageSpec spec;
    spec["model"] = {{"type", "BPE"}, {"vocab", read_spec(folder / "vocab.json")}, {"merges", merges}};
    spec["pre_tokenizer"] = {{"type", "ByteLevel"},
                             {"add_prefix_space", spec_option(settings, "add_prefix_space", false)}};
    spec["decoder"]["type"] = "ByteLevel";
    return spec;
}

StageSpec roberta_spec(const fs::path& folder, const StageSpec& settings) {
    StageSpec spec = gpt2_spec(folder, settings);
    spec["post_processor"] = cls_and_sep(spec["model"]["vocab"], settings);
    return spec;
}

StageSpec qwen2_spec(const fs::path& folder, const StageSpec& settings) {
    const char* words = R"((?i:'(?:[stmd]|re|ve|ll))|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|)"
                        R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
    StageSpec spec = gpt2_spec(folder, settings);
    StageSpec bytes = spec["pre_tokenizer"];
    bytes["use_regex"] = false;
    const StageSpec split = {{"type", "Split"}, {"pattern", {{"Regex", words}}}, {"behavior", "Isolated"}};
    spec["normalizer"]["type"] = "NFC";
    spec["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", {split, bytes}}};
    return spec;
}

// What transformers keeps in a tokenizer's class, and so in no file.
struct TokenizerFamily {
    Pieces names;  // classes and model types
    StageSpec (*from_old_files)(const fs::path& folder, const StageSpec& settings);  // may be null
    const char* special_tokens;
};

const TokenizerFamily* family_named(const std::string& name) {
    static const std::vector<TokenizerFamily> families = {
        {{"BertTokenizer", "DistilBertTokenizer", "bert", "distilbert"},
         bert_spec,
         R"({"unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]", "pad_token": "[PAD]",
             "mask_token": "[MASK]"})"},
        {{"GPT2Tokenizer", "gpt2"},
         gpt2_spec,
         R"({"unk_token": "<|endoftext|>", "bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>"})"},
        {{"LlamaTokenizer"}, nullptr, R"({"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"})"},
        {{"Qwen2Tokenizer", "qwen2", "qwen3"},
         qwen2_spec,
         R"({"unk_token": "<|endoftext|>", "eos_token": "<|endoftext|>", "pad_token": "<|endoftext|>"})"},
        {{"RobertaTokenizer", "roberta"},
         roberta_spec,
         R"({"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "cls_token": "<s>",
             "sep_token": "</s>", "pad_token": "<pad>", "mask_token": "<mask>"})"},
    };
    for (const TokenizerFamily& family : families) {
        if (std::ranges::count(family.names, name) > 0) return &family;
    }
    return nullptr;
}

// Empty if the files do not tell.
std::string family_name(const fs::path& folder, const StageSpec& settings) {
    const bool old_files = !fs::exists(folder / "tokenizer.json");
    auto name = spec_option<std::string>(settings, "tokenizer_class", "");
    if (name.empty() || old_files) {
        const StageSpec model = read_spec(folder / "config.json");
        auto type = spec_option<std::string>(model, "model_type", "");
        if (type == "qwen2") return type;  // transformers distrusts the class that these models name
        if (name.empty()) name = spec_option(model, "tokenizer_class", type);
    }
    if (name.ends_with("Fast")) name.resize(name.size() - 4);
    if (!name.empty() || !old_files) return name;
    if (fs::exists(folder / "vocab.txt")) return "bert";
    // Other families keep the same two files but split words differently, so only GPT-2's own will do.
    constexpr TokenId gpt2_end = 50256;
    return spec_entry(read_spec(folder / "vocab.json"), "<|endoftext|>") == gpt2_end ? "gpt2" : "";
}

// The family's special tokens, and over them what the small files say.
StageSpec settings_of(const fs::path& folder, const StageSpec& config, const TokenizerFamily* family) {
    StageSpec settings = family != nullptr ? StageSpec::parse(family->special_tokens) : StageSpec::object();
    const StageSpec older = read_spec(folder / "special_tokens_map.json");
    // As in transformers, the older file has the last word unless the config is of the newer kind.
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

}  // namespace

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
    if (has("tokenizer.json")) return files;
    if (name.empty()) {
        throw InputError(
            "", folder.string() + " does not say which tokenizer its vocab.json belongs to.",
            "Add the model's tokenizer.json, or a tokenizer_config.json with its tokenizer_class.");
    }
    if (family == nullptr || family->from_old_files == nullptr)
        throw UnsupportedTokenizer("the tokenizer of " + name + " without a tokenizer.json");
    files.spec = family->from_old_files(folder, settings);
    files.spec["added_tokens"] = added_tokens_of_old_files(folder, settings, files.spec["model"]["vocab"]);
    return files;
}

void explaining_tokenizer_faults(const fs::path& folder, const std::function<void()>& reading) {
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
    explaining_tokenizer_faults(folder, [&] {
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
