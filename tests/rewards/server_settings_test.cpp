// A served reward's URL, token and other settings.

#include "tests/rewards/local_server.h"
#include "tests/rewards/scoring.h"
#include "tests/rewards/server_rewards.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class ServerSettingsTest : public QObject {
    Q_OBJECT

private slots:
    void the_token_goes_to_the_server_and_nowhere_else() {
        qputenv("REINS_TEST_TOKEN", "made-up-secret\n");
        LocalServer elsewhere(serve_lengths);
        LocalServer server([&](const Request& request, Response& response) {
            response.status = std::stoi(request.body.at("query").at(0).get<std::string>());
            response.set_header("Location", elsewhere.url());
            response.body = "refused " + request.authorization;
        });
        RewardSet set = reward_set(http(server.url(), {{"token_variable", "REINS_TEST_TOKEN"}}));
        VERIFY_BROKEN(set.score(samples({"401"})),
                      "answered 401 (refused Bearer [token]). Set token_variable");
        VERIFY_BROKEN(set.score(samples({"404"})), "answered 404");
        VERIFY_BROKEN(set.score(samples({"307"})), "Redirects are not followed");
        QCOMPARE(server.requests().size(), size_t{3});
        QCOMPARE(server.requests().at(0).authorization.c_str(), "Bearer made-up-secret");
        QVERIFY(elsewhere.requests().empty());
    }

    void a_check_finds_errors_without_a_request() {
        LocalServer server(serve_lengths);
        const std::string url = server.url();
        const std::string bare = url.substr(url.find("127"));
        check_reward(http(url));
        VERIFY_REFUSED(check_reward(http(bare)), "rewards[0].url: This is not an http");
        VERIFY_REFUSED(check_reward(http(url.substr(0, 7) + "me:word@" + bare)), "contains credentials");
        for (const char* name :
             {"api_key", "code", "sig", "x-api-key", "hf_token", "client_secret", "X-Amz-Signature"})
            VERIFY_REFUSED(check_reward(judge(url + "?" + name + "=word")), "contains credentials");
        VERIFY_REFUSED(check_reward(http(url, {{"token_variable", "REINS_UNSET"}})),
                       "REINS_UNSET is empty or not set");
        VERIFY_REFUSED(check_reward(http(url, {{"token_variable", "sk-pasted"}})), "variable of that name");
        VERIFY_REFUSED(check_reward(http(url, {{"label", "good"}})), "rewards[0].label");
        VERIFY_REFUSED(check_reward(judge(url, {{"score_pattern", "("}})), "rewards[0].score_pattern");
        VERIFY_REFUSED(check_reward(judge(url, {{"arguments", {{"stream", true}}}})), "rewards[0].arguments");
        VERIFY_REFUSED(check_reward_input(judge(url, {{"template", "{rubric}"}}), {}), "rewards[0].template");
        VERIFY_REFUSED(check_reward_input(http(url, {{"answer_column", "gold"}}), {}),
                       "rewards[0].answer_column");
        QVERIFY(server.requests().empty());
    }
};

REINS_TEST_SUITE(ServerSettingsTest)
#include "server_settings_test.moc"
