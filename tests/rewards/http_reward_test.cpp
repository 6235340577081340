// The http reward's protocols: OpenRLHF's and vLLM's.

#include "tests/rewards/local_server.h"
#include "tests/rewards/scoring.h"
#include "tests/rewards/server_rewards.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

namespace {

// The sample's text is the reply.
void serve_echo(const Request& request, Response& response) {
    response.body = request.body.at(request.body.contains("query") ? "query" : "input").at(0);
}

}  // namespace

class HttpRewardTest : public QObject {
    Q_OBJECT

private slots:
    void openrlhf_gets_what_the_policy_saw() {
        LocalServer server([](const Request&, Response& response) {
            response.body =
                R"({"rewards": [0.5, -2], "scores": [1, 0], "extra_logs": {"n": [3, 4], "all": 9}})";
        });
        const Json chat = Json::array({{{"role", "user"}, {"content", "Hi"}}});
        const std::vector<RewardInput> inputs = {{"<s>Hi<a>", "Yo", {{kChatColumn, chat}, {"answer", 4}}},
                                                 {"Q:", "b"}};
        const std::vector<Scores> scores =
            reward_set(http(server.url(), {{"input", nullptr}, {"arguments", {{"k", 1}}}})).score(inputs);
        QCOMPARE(json_text(server.requests().at(0).body),
                 R"({"query":["<s>Hi<a>Yo","Q:b"],"prompts":["<s>Hi<a>","Q:"],"labels":[4,""],"k":1})");
        QCOMPARE(totals(scores), "0.5 -2");
        QCOMPARE(json_text(scores[1].columns), R"({"http/n":4,"http/score":0})");
        QCOMPARE(scores[1].metrics.at("http/all"), 9.0);
    }

    void openrlhf_gets_the_eos_token() {
        LocalServer server(serve_lengths);
        const std::vector<RewardInput> inputs = {{.prompt = "Q:", .response = "b", .raw_response = "b</s>"}};
        reward_set(http(server.url(), {{"input", nullptr}})).score(inputs);
        QCOMPARE(json_text(server.requests().at(0).body.at("query")), R"(["Q:b</s>"])");
    }

    void a_reply_may_be_a_scalar_or_nan() {
        LocalServer server(serve_echo);
        const std::vector<Scores> scores =
            reward_set(http(server.url(), {{"batch", 1}}))
                .score(samples({R"({"rewards": 3, "extra_logs": {"a": "NaN"}})", R"({"rewards": [NaN]})",
                                R"({"rewards": -Infinity})", R"({"rewards": [[2]]})"}));
        QCOMPARE(totals(scores), "3 nan nan 2");
        QCOMPARE(json_text(scores[0].columns), R"({"http/a":"NaN"})");
        VERIFY_CONTAINS(scores[1].failures[0], "no finite number");
    }

    void a_malformed_reply_breaks_the_reward() {
        LocalServer server(serve_echo);
        RewardSet set = reward_set(http(server.url()));
        VERIFY_BROKEN(set.score(samples({"<html>"})), "is not a JSON object: <html>");
        VERIFY_BROKEN(set.score(samples({R"({"reward": 1})"})), "has no \"rewards\"");
        VERIFY_BROKEN(set.score(samples({R"({"rewards": 1})", "b"})), "has 1 rewards for 2 samples");
        VERIFY_BROKEN(set.score(samples({R"({"rewards": ["1"]})"})), "not a number");
        VERIFY_BROKEN(set.score(samples({std::string(100'000, '[')})), "nested too deeply");
        LocalServer flood([](const Request&, Response& response) { response.body.resize(17 << 20); });
        VERIFY_BROKEN(reward_set(http(flood.url())).score(many_samples(1)), "over 16 MiB");
    }

    void vllm_classes_are_chosen_by_name_or_index() {
        LocalServer server(serve_echo);
        const auto classify = [&](const Json& label, const std::vector<std::string>& replies) {
            return totals(reward_set(http(server.url("/classify"), {{"label", label}, {"batch", 1}}))
                              .score(samples(replies)));
        };
        const std::string bad = R"({"data": [{"index": 0, "label": "NEGATIVE", "probs": [0.75, 0.25]}]})";
        const std::string good = R"({"data": [{"index": 0, "label": "POSITIVE", "probs": [0.125, 0.875]}]})";
        QCOMPARE(classify("POSITIVE", {bad, good}), "0.25 0.875");
        VERIFY_BROKEN(classify("POSITIVE", {bad}), "has named the class \"POSITIVE\"");
        VERIFY_BROKEN(classify("good", {good}), "has named the class \"good\"");
        QCOMPARE(classify("0", {good}), "0.125");
        QCOMPARE(classify(nullptr, {R"({"data": [{"index": 0, "label": null, "probs": [-3.5]}]})"}), "-3.5");
        VERIFY_BROKEN(classify(nullptr, {good}), "none is chosen");
        VERIFY_BROKEN(classify("positive", {good}), "has named the class \"positive\"");
        VERIFY_BROKEN(classify("POS", {good}), "has named the class \"POS\"");
        VERIFY_BROKEN(classify("happy", {bad, good}), "\"0\" or NEGATIVE, \"1\" or POSITIVE");
        VERIFY_BROKEN(classify("c", {R"({"data": [{"label": "first", "probs": [0.5, 0.3, 0.2]}]})"}),
                      "to an index");
        const std::string reversed = R"({"data": [{"index": 1, "probs": [1]}, {"index": 0, "probs": [2]}]})";
        QCOMPARE(
            totals(reward_set(http(server.url(), {{"protocol", "vllm"}})).score(samples({reversed, "b"}))),
            "2 1");
    }
};

REINS_TEST_SUITE(HttpRewardTest)
#include "http_reward_test.moc"
