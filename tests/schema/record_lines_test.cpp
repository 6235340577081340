// The lines of samples.jsonl and metrics.jsonl, against what nlohmann's library writes for the same values.
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "schema/records/sample_batch.h"
#include "schema/records/step_metrics.h"
#include "tests/suite.h"

using namespace reins;

class RecordLinesTest : public QObject {
    Q_OBJECT

    struct Draws {
        std::mt19937_64 bits{15};

        int below(size_t limit) { return static_cast<int>(bits() % limit); }
        double number() {
            constexpr std::array<double, 12> edges = {0.0,  -0.0,   16.0, 1e5, 1e-4,     9.9e-5,
                                                      1e15, 5e-324, 1e22, NAN, INFINITY, -INFINITY};
            const int kind = below(3);
            if (kind == 0) return edges.at(below(edges.size()));
            if (kind == 1) return std::bit_cast<double>(bits());
            return (below(2000001) - 1000000) / 7.0 * std::pow(10, below(24) - 12);
        }
        std::optional<double> number_or_none() {
            return below(4) == 0 ? std::nullopt : std::optional(number());
        }
        std::string text() {
            constexpr std::array pieces = {"word", " ", "\"", "\\", "\n",       "{",
                                           "\x7f", "é", "中", "😀",  "\xe4\xb8", "\xed\xa0\x80"};
            std::string text;
            for (int left = below(6); left > 0; --left)
                text += below(4) == 0 ? std::string(1, static_cast<char>(bits()))
                                      : pieces.at(below(pieces.size()));
            return text;
        }
        std::vector<float> values() {
            std::vector<float> values(below(4));
            for (float& value : values)
                value = below(2) == 0 ? std::bit_cast<float>(static_cast<uint32_t>(bits()))
                                      : static_cast<float>(below(1 << 20)) / -65536;
            return values;
        }
        std::vector<int32_t> ids() {
            std::vector<int32_t> ids(below(4));
            for (int32_t& id : ids) id = below(200000);
            return ids;
        }
    };

    // Parsing and writing again keeps key order, types and values, and removes differences in spelling.
    static QString canonical(const std::string& line) {
        return QString::fromStdString(Json::parse(line).dump());
    }

    static Json or_null(std::optional<double> value) { return value ? number_to_json(*value) : Json(); }

    static Json five_decimals(const std::vector<float>& values) {
        Json list;
        for (const float value : values) list.push_back(number_to_json(std::round(value * 1e5) / 1e5));
        return list;
    }

    static Json expected_tokens(const SampleRecord& sample) {
        if (!sample.tokens) return nullptr;
        Json tokens = {{"ids", sample.tokens->ids},
                       {"logprob", five_decimals(sample.tokens->logprob)},
                       {"ref_logprob", five_decimals(sample.tokens->ref_logprob)},
                       {"entropy", five_decimals(sample.tokens->entropy)},
                       {"value", five_decimals(sample.tokens->value)},
                       {"advantage", five_decimals(sample.tokens->advantage)},
                       {"prompt_ids", sample.tokens->prompt_ids}};
        if (sample.finish != "given") return tokens;
        for (const char* key : {"entropy", "value", "advantage"}) tokens.erase(key);
        return tokens;
    }

    static Json expected_record(const SampleRecord& sample) {
        Json rewards = Json::object();
        for (const auto& [name, value] : sample.rewards) rewards[name] = or_null(value);
        return {{"id", sample.id},
                {"step", sample.step},
                {"split", sample.split},
                {"set", sample.set.empty() ? Json() : Json(sample.set)},
                {"rank", sample.rank},
                {"row", sample.row},
                {"group", sample.group},
                {"pass", sample.pass},
                {"columns", sample.columns},
                {"prompt", sample.prompt},
                {"response", sample.response},
                {"finish", sample.finish},
                {"length", sample.length ? Json(*sample.length) : Json()},
                {"reward", or_null(sample.reward)},
                {"rewards", rewards},
                {"advantage", or_null(sample.advantage)},
                {"kl", or_null(sample.kl)},
                {"tokens", expected_tokens(sample)}};
    }

private slots:
    void random_samples_are_written_as_the_library_writes_them() {
        Draws draw;
        for (int round = 0; round < 3000; ++round) {
            SampleRecord sample{.id = draw.text(),
                                .step = round,
                                .split = "train",
                                .rank = draw.below(8),
                                .row = static_cast<int64_t>(draw.bits()),
                                .group = draw.below(64),
                                .pass = draw.below(2),
                                .prompt = draw.text(),
                                .response = draw.text(),
                                .finish = draw.below(2) == 0 ? "end" : "given",
                                .reward = draw.number_or_none(),
                                .advantage = draw.number_or_none(),
                                .kl = draw.number_or_none(),
                                .set = draw.text()};
            for (int left = draw.below(3); left > 0; --left) {
                sample.columns[draw.text() + std::to_string(left)] =
                    Json::array({draw.text(), draw.number()});
                sample.rewards.emplace_back(draw.text() + std::to_string(left), draw.number_or_none());
            }
            if (draw.below(4) > 0) sample.length = draw.below(100);
            if (draw.below(4) > 0)
                sample.tokens = TokenLists{draw.ids(),    draw.values(), draw.values(), draw.values(),
                                           draw.values(), draw.values(), draw.ids()};
            const std::string line = sample_line(sample);
            QCOMPARE(line.find('\n'), line.size() - 1);
            QCOMPARE(canonical(line), canonical(to_line(expected_record(sample))));
        }
    }

    void random_metrics_are_written_as_the_library_writes_them() {
        Draws draw;
        for (int round = 0; round < 1000; ++round) {
            StepMetrics metrics = metrics_of_step(round);
            Json expected = {{"step", round}};
            for (int left = draw.below(30); left > 0; --left) {
                const std::string name = "loss/" + std::to_string(draw.below(20));
                if (draw.below(3) == 0) {
                    metrics.set_count(name, left);
                    expected[name] = left;
                } else {
                    const double value = draw.number();
                    metrics.set(name, value);
                    expected[name] = number_to_json(value);
                }
            }
            QCOMPARE(canonical(metrics_line(metrics)), canonical(to_line(expected)));
            QCOMPARE(canonical(metrics_line(metrics_from_json(expected))), canonical(to_line(expected)));
        }
    }

    void a_summary_has_the_response_that_a_reader_of_the_line_gets() {
        const SampleBatch batch =
            batch_of({{.split = "train", .response = "a\xff"}, {.split = "train", .finish = "given"}});
        QCOMPARE(batch.summaries.size(), size_t{1});
        QVERIFY(batch.summaries.front().response == "a\xef\xbf\xbd");
    }

    void an_episode_is_written_before_its_tokens_and_read_back() {
        const auto message = [](const char* role, const char* text) {
            return Json{{"role", role}, {"content", text}};
        };
        const SampleRecord episode{.split = "train",
                                   .response = "Ask.42So.",
                                   .tokens = TokenLists{.ids = {7, 8, 9}, .mask = {1, 0, 1}},
                                   .length = 2,
                                   .turns = {{message("assistant", "Ask."), 0, 1},
                                             {message("tool", "42"), 1, 2, 0.25, "exception", true},
                                             {message("assistant", "So."), 2, 3, 0, "", false, true}}};
        const Json record = Json::parse(sample_line(episode));
        QVERIFY(std::prev(record.end()).key() == "tokens");
        QVERIFY(record["tokens"]["mask"] == Json::parse("[1, 0, 1]"));
        QVERIFY(record["turns"][1] == message("tool", "42"));
        QVERIFY(record["turn_stats"] == Json::parse(R"([{"tokens": [0, 1]},
            {"tokens": [1, 2], "seconds": 0.25, "failure": "exception", "truncated": true},
            {"tokens": [2, 3], "overflowed": true}])"));

        SampleRecord read = sample_from_json(record);
        read.tokens = episode.tokens;
        QVERIFY(sample_line(read) == sample_line(episode));
        QVERIFY(summarize_sample(read)->response == "Ask.So.");
    }

    void turns_need_no_stats_but_must_be_messages() {
        QCOMPARE(turns_from_record(Json::parse(R"({"turns": [{}, {}]})")).size(), size_t{2});
        for (const char* damaged : {R"({"turns": 1})", R"({"turns": ["a"]})",
                                    R"({"turns": [{}], "turn_stats": [{"tokens": [1]}]})"})
            QVERIFY_THROWS_EXCEPTION(Json::exception, turns_from_record(Json::parse(damaged)));
    }

    void a_stored_sample_without_a_length_has_that_of_its_tokens() {
        QVERIFY(sample_from_json({{"length", 7}, {"tokens", nullptr}}).length == 7);
        QVERIFY(sample_from_json({{"tokens", {{"ids", {4, 5}}}}}).length == 2);
        QVERIFY(!sample_from_json({{"tokens", nullptr}}).length);
    }
};

REINS_TEST_SUITE(RecordLinesTest)
#include "record_lines_test.moc"
