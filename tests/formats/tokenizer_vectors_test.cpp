// Real tokenizers, against published test vectors.
#include <iterator>
#include <map>
#include <sstream>

#include "base/json/json.h"
#include "formats/tokenizers/tokenizer.h"
#include "tests/formats/tokenizer_from_files.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

namespace {

fs::path public_tokenizers() {
    return REINS_SOURCE_DIR "/../shared/data/tokenizers";
}

Tokenizer public_gpt2() {
    auto spec = nlohmann::json::parse(read_file(public_tokenizers() / "phi-2/tokenizer.json"));
    spec["added_tokens"] = {spec["added_tokens"][0]};  // phi-2's runs of spaces are not GPT-2's
    return tokenizer_of({{"tokenizer.json", spec.dump()}});
}

// Phi-3 has Llama 2's vocabulary, but adds no BOS token.
Tokenizer public_llama() {
    auto spec = nlohmann::json::parse(read_file(public_tokenizers() / "phi-3-mini/tokenizer.json"));
    spec["post_processor"]["single"] =
        nlohmann::json::parse(R"([{"SpecialToken": {"id": "s"}}, {"Sequence": {}}])");
    spec["post_processor"]["special_tokens"]["s"]["ids"] = {1};
    return tokenizer_of({{"tokenizer.json", spec.dump()}});
}

}  // namespace

class TokenizerVectorsTest : public QObject {
    Q_OBJECT

private slots:
    void published_vectors_pass() {
        if (!fs::exists(public_tokenizers())) QSKIP("The tokenizers are not in ../shared/data");
        // The vectors are of the file alone, which its tokenizer_config.json would overrule.
        const Tokenizer phi_3 =
            tokenizer_of({{"tokenizer.json", read_file(public_tokenizers() / "phi-3-mini/tokenizer.json")}});
        const std::map<std::string, Tokenizer> tokenizers = {
            {"gpt-2", public_gpt2()},
            {"phi-3", phi_3},
            {"llama-spm", phi_3},
            {"bert-bge", Tokenizer(public_tokenizers() / "bert-base-uncased")}};
        for (const auto& [name, tokenizer] : tokenizers) {
            const std::string stem = (public_tokenizers() / "vectors/ggml-vocab-").string() + name;
            const std::string inputs = read_file(stem + ".gguf.inp");
            const std::string separator = "\n__ggml_vocab_test__\n";
            std::istringstream outputs(read_file(stem + ".gguf.out"));
            size_t at = 0;
            int cases = 0;
            for (std::string line; std::getline(outputs, line); ++cases) {
                const std::string text = inputs.substr(at, inputs.find(separator, at) - at);
                at += text.size() + separator.size();
                std::istringstream numbers(line);
                const Tokens ids(std::istream_iterator<TokenId>(numbers), {});
                QVERIFY2(tokenizer.encode_plain(text) == ids, text.c_str());
                if (name != "bert-bge") QCOMPARE(tokenizer.decode(ids), text);
            }
            QCOMPARE(cases, 46);
        }
    }

    void published_ids_and_texts_pass() {
        if (!fs::exists(public_tokenizers())) QSKIP("The tokenizers are not in ../shared/data");
        const auto vectors = [](const char* name) {
            return read_json_file(public_tokenizers() / "vectors" / name);
        };
        const Json by_model = vectors("tokenizer_tests.json");
        const auto check = [&](const Tokenizer& tokenizer, const char* model, const char* long_text) {
            QCOMPARE(by_model.at(model).size(), 18U);
            for (const Json& vector : by_model.at(model)) {
                const auto ids = vector.at("encoded").at("input_ids").get<Tokens>();
                QCOMPARE(tokenizer.encode(vector.at("input").get<std::string>()), ids);
                // These texts have been through transformers, which for some models removes the space in "
                // !".
                const auto closed_up = [](const std::string& text) {
                    return QString::fromStdString(text).replace(" !", "!");
                };
                if (long_text == nullptr) continue;
                QCOMPARE(closed_up(tokenizer.decode(ids)), closed_up(vector.at("decoded_without_special")));
            }
            if (long_text == nullptr) return;
            const Json vector = vectors(long_text);
            const auto ids = vector.at("token_ids").get<Tokens>();
            QCOMPARE(tokenizer.encode(vector.at("text").get<std::string>()), ids);
            QCOMPARE(tokenizer.decode(ids, false), vector.at("decoded_text").get<std::string>());
        };
        check(public_gpt2(), "distilgpt2", "gpt2_encoded_tokens.json");
        check(public_llama(), "coreml-projects/Llama-2-7b-chat-coreml", "llama_encoded.json");
        // BERT's decoding has its own test.
        check(Tokenizer(public_tokenizers() / "bert-base-uncased"), "bert-base-uncased", nullptr);
        VERIFY_REFUSED(Tokenizer(public_tokenizers() / "t5-small"), "T5Tokenizer");
    }

    void bert_decodes_as_published() {
        if (!fs::exists(public_tokenizers())) QSKIP("The tokenizers are not in ../shared/data");
        const Json vector = read_json_file(public_tokenizers() / "vectors/bert_uncased_encoded.json");
        const Tokenizer tokenizer(public_tokenizers() / "bert-base-uncased");
        const auto ids = vector.at("token_ids").get<Tokens>();
        QCOMPARE(tokenizer.encode(vector.at("text").get<std::string>()), ids);
        // The vector has also been through transformers, which removes the spaces around apostrophes.
        QCOMPARE(QString::fromStdString(tokenizer.decode(ids, false)).replace(" ' ", "'"),
                 QString::fromStdString(vector.at("decoded_text").get<std::string>()));
    }
};

REINS_TEST_SUITE(TokenizerVectorsTest)
#include "tokenizer_vectors_test.moc"
