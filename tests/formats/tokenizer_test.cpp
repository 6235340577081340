// Small tokenizers, against hand-worked cases.
#include <QElapsedTimer>

#include "base/json/json.h"
#include "formats/tokenizers/tokenizer.h"
#include "tests/formats/tokenizer_from_files.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

namespace {

// Ġ spells a space, and Ã and © the two bytes of é.
Tokenizer small_bpe(const std::string& patch = "{}") {
    Json spec = Json::parse(R"({
        "added_tokens": [{"id": 10, "content": "<end>", "special": true}],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
        "decoder": {"type": "ByteLevel"},
        "model": {"type": "BPE", "merges": ["b c", ["a", "b"], "a a", "Ġ a"],
                  "vocab": {"a": 0, "b": 1, "c": 2, "Ġ": 3, "bc": 4, "ab": 5, "aa": 6, "Ġa": 7, "Ã": 8, "©": 9}}})");
    spec.merge_patch(Json::parse(patch));
    return tokenizer_of({{"tokenizer.json", spec.dump()},
                         {"tokenizer_config.json", R"({"eos_token": {"content": "<end>"}})"}});
}

// The stages of Llama 2, where ▁ spells a space.
Tokenizer small_llama(const std::string& patch = "{}") {
    Json spec = Json::parse(R"({
        "added_tokens": [{"id": 1, "content": "<s>", "special": true}],
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"},
            {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"},
            {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
        "model": {"type": "BPE", "byte_fallback": true, "unk_token": "<unk>", "fuse_unk": true,
                  "merges": ["▁ a"],
                  "vocab": {"<unk>": 0, "<s>": 1, "▁": 2, "a": 3, "▁a": 4, "<0xC3>": 5, "<0xA9>": 6}}})");
    spec.merge_patch(Json::parse(patch));
    return tokenizer_of({{"tokenizer.json", spec.dump()}});
}

Tokenizer small_bert(const std::string& config = "{}") {
    return tokenizer_of(
        {{"vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nplay\n##ing\n##in\n!\ncafe\n語\r\n"},
         {"tokenizer_config.json", config}});
}

}  // namespace

class TokenizerTest : public QObject {
    Q_OBJECT

private slots:
    void bpe_applies_the_lowest_ranked_merge_then_the_leftmost() {
        QCOMPARE(small_bpe().encode("abc"), (Tokens{0, 4}));
        QCOMPARE(small_bpe().encode("aaa ab a"), (Tokens{6, 0, 3, 5, 7}));
    }

    void bpe_options_change_the_ids() {
        QCOMPARE(small_bpe(R"({"pre_tokenizer": {"add_prefix_space": true}})").encode("a<end>a"),
                 (Tokens{7, 10, 7}));
        QCOMPARE(small_bpe(R"({"model": {"unk_token": "c"}})").encode("xya"), (Tokens{2, 2, 0}));
        QCOMPARE(small_bpe(R"({"model": {"unk_token": "c", "fuse_unk": true}})").encode("xya"),
                 (Tokens{2, 0}));
        QCOMPARE(small_bpe(R"({"model": {"ignore_merges": true, "merges": []}})").encode("ab"), Tokens{5});
    }

    void sequences_run_their_members_in_order() {
        const Tokenizer tokenizer = small_bpe(R"({
            "normalizer": {"type": "Sequence", "normalizers": [{"type": "Lowercase"}]},
            "post_processor": {"type": "Sequence", "processors": [
                {"type": "BertProcessing", "cls": ["b", 1], "sep": ["c", 2]},
                {"type": "TemplateProcessing", "single": [{"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "e"}}],
                 "special_tokens": {"e": {"ids": [10]}}}]}})");
        QCOMPARE(tokenizer.encode("A"), (Tokens{1, 0, 2, 10}));
        QCOMPARE(tokenizer.encode_plain("A"), Tokens{0});
    }

    void added_tokens_match_longest_first_and_strip_their_spaces() {
        const Tokenizer tokenizer = small_bpe(R"({"added_tokens": [
            {"id": 10, "content": "<end>", "lstrip": true}, {"id": 11, "content": "<end>>", "rstrip": true},
            {"id": 12, "content": "cc", "single_word": true}]})");
        QCOMPARE(tokenizer.encode("b  <end> a"), (Tokens{1, 10, 7}));
        QCOMPARE(tokenizer.encode("b <end>>  a"), (Tokens{1, 3, 11, 0}));
        QCOMPARE(tokenizer.encode("cc acc"), (Tokens{12, 7, 2, 2}));
    }

    void decoding_returns_valid_utf8_for_any_ids() {
        const Tokenizer tokenizer = small_bpe();
        QCOMPARE(tokenizer.decode(Tokens{8, 9, 7, 10, 99, -1}), "é a"s);
        QCOMPARE(tokenizer.decode(Tokens{9, 0, 8, 10}, false), "\uFFFDa\uFFFD<end>"s);
    }

    void unknown_characters_fall_back_to_bytes_where_all_have_tokens() {
        QCOMPARE(small_llama().encode("aé üü a"), (Tokens{4, 5, 6, 2, 0, 4}));
        QCOMPARE(small_llama().decode(Tokens{4, 5, 6, 4, 5, 6, 5}), "aé a\uFFFD\uFFFD\uFFFD"s);
    }

    void a_continuation_keeps_its_first_space() {
        const Tokenizer metaspace = small_llama(R"({"decoder": {"type": "Metaspace", "replacement": "▁"}})");
        for (const Tokenizer& tokenizer : {small_llama(), metaspace}) {
            QCOMPARE(tokenizer.decode(Tokens{1, 4, 4}), "a a"s);
            QCOMPARE(tokenizer.decode_continuation(Tokens{1, 4, 4}), " a a"s);
            QCOMPARE(tokenizer.decode_continuation(Tokens{3, 1}, false), "a<s>"s);
            QCOMPARE(tokenizer.decode_continuation(Tokens{}), ""s);
        }
        QCOMPARE(small_bpe().decode_continuation(Tokens{9, 7, 10}), "\uFFFD a"s);
    }

    void vocab_and_merges_of_no_known_family_are_refused() {
        FileContents files = {{"vocab.json", R"({"a": 0, "<|endoftext|>": 1})"}, {"merges.txt", ""}};
        VERIFY_REFUSED(tokenizer_of(files), "does not say which tokenizer");
        files["config.json"] = R"({"model_type": "llama"})";
        VERIFY_REFUSED(tokenizer_of(files), "llama without a tokenizer.json");
    }

    void tokens_are_found_by_spelling() {
        const Tokenizer tokenizer = small_bpe();
        QCOMPARE(tokenizer.eos_token().value_or(-1), 10);
        QCOMPARE(tokenizer.find("Ġa").value_or(-1), 7);
        QVERIFY(!tokenizer.find("zz"));
        QCOMPARE(tokenizer.size(), 11);
        QVERIFY(!small_bert().eos_token());
    }

    void gpt2_has_its_eos_token_though_no_file_names_it() {
        const Tokenizer tokenizer = tokenizer_of({{"config.json", R"({"model_type": "gpt2"})"},
                                                  {"vocab.json", R"({"a": 0, "aa": 1, "<|endoftext|>": 2})"},
                                                  {"merges.txt", "#version: 0.2\na a\n"}});
        QCOMPARE(tokenizer.eos_token().value_or(-1), 2);
        QCOMPARE(tokenizer.encode("aaa<|endoftext|>"), (Tokens{1, 0, 2}));
    }

    void vocab_txt_makes_a_bert_tokenizer() {
        const Tokenizer tokenizer = small_bert();
        const Tokens ids = {2, 5, 6, 8, 9, 10, 1, 4, 3};
        QCOMPARE(tokenizer.encode("Playing! CAFÉ語playx [MASK]"), ids);
        QCOMPARE(tokenizer.decode(ids), "playing! cafe 語"s);
        QCOMPARE(small_bert(R"({"do_lower_case": false})").encode_plain("Play café play"), (Tokens{1, 1, 5}));
    }

    void unsupported_parts_are_refused_by_name() {
        VERIFY_REFUSED(small_bpe(R"({"normalizer": {"type": "Precompiled"}})"), "the normalizer Precompiled");
        VERIFY_REFUSED(small_bpe(R"({"pre_tokenizer": {"type": "UnicodeScripts"}})"),
                       "pre-tokenizer UnicodeScripts");
        VERIFY_REFUSED(small_bpe(R"({"decoder": {"type": "CTC"}})"), "the decoder CTC");
        VERIFY_REFUSED(small_bpe(R"({"model": {"type": "Unigram"}})"), "the model Unigram");
        VERIFY_REFUSED(small_bpe(R"({"model": {"dropout": 0.1}})"), "dropout");
        VERIFY_REFUSED(small_bert(R"({"tokenizer_class": "EsmTokenizer"})"), "EsmTokenizer");
    }

    void damaged_files_are_refused_with_the_cause() {
        VERIFY_REFUSED(tokenizer_of({}), "has no tokenizer.json");
        VERIFY_REFUSED(tokenizer_of({{"tokenizer.json", "{\"model"}}), "tokenizer.json is not valid JSON");
        VERIFY_REFUSED(small_bpe(R"({"model": {"merges": ["c c"]}})"), "lacks the token \"cc\"");
        VERIFY_REFUSED(small_bpe(R"({"model": {"vocab": {"a": -1}}})"), "the id of \"a\"");
        VERIFY_REFUSED(small_bpe(R"({"added_tokens": []})"), "lacks the eos_token");
    }

    // Quadratic work would take minutes.
    void very_long_words_are_quick() {
        std::string marks = "play";
        for (int pair = 0; pair < 100000; ++pair) marks += "\u0345\u0334";
        QElapsedTimer clock;
        clock.start();
        QCOMPARE(small_bpe().encode(std::string(200000, 'a')), Tokens(100000, 6));
        QCOMPARE(small_bpe().encode(std::string(200000, ' ')), Tokens(200000, 3));
        QCOMPARE(small_llama().encode(std::string(200000, ' ')), Tokens(200001, 2));
        QCOMPARE(small_bert().encode_plain(std::string(200000, 'a')), Tokens{1});
        QCOMPARE(small_bert().encode_plain(marks), Tokens{5});
        QVERIFY(clock.elapsed() < 15000);
    }
};

REINS_TEST_SUITE(TokenizerTest)
#include "tokenizer_test.moc"
