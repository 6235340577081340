// Final answers are found as models write them, and compared by value.
#include <chrono>
#include <fstream>

#include "tests/rewards/scoring.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class MathRewardTest : public QObject {
    Q_OBJECT

    RewardConfig config_ = reward_config({{"type", "math"}});
    RewardSet math_ = reward_set(config_);

    Scores scored(const std::string& response, const Json& answer) {
        return math_.score(samples({response}, 1, {{"answer", answer}})).at(0);
    }

    // The responses that get another score, each with the answer found in it.
    QString wrongly_scored(double expected, const std::vector<std::pair<std::string, Json>>& cases) {
        std::string wrong;
        for (const auto& [response, answer] : cases) {
            const Scores scores = scored(response, answer);
            if (scores.total != expected) wrong += response + " => " + scores.columns.dump() + "\n";
        }
        return QString::fromStdString(wrong);
    }

    static std::vector<Json> gsm8k(const std::string& name) {
        std::ifstream file(REINS_SOURCE_DIR "/../shared/data/gsm8k/" + name);
        std::vector<Json> rows;
        for (std::string line; std::getline(file, line);) rows.push_back(Json::parse(line));
        return rows;
    }

private slots:
    void the_final_answer_is_found_wherever_it_is_marked() {
        const QString wrong = wrongly_scored(
            1, {{R"(So $\boxed{18}$, after 3 steps.)", 18},
                {R"(\boxed{\frac{\sqrt{3}}{2}} in 2 ways)", R"(\dfrac{\sqrt3}2)"},
                {R"(First \boxed{9} eggs. Doubling that gives \boxed{18}.)", 18},
                {R"(\boxed{9 \times 2} = \boxed{18})", 18},
                {R"(\boxed{18}, \boxed{18.0}. Put it in \boxed{}. \boxed{4)", 18},
                {"2 * 617 = 1234\n#### 1,234\nThat took 2 steps.", 1234},
                {"#### 1. Count the eggs\nThere are 9.\n#### 2. Sell them\nShe makes $18.", 18},
                {"The answer is $18. That is 2 more than 16.", 18},
                {"The answer is 18 dollars for 9 eggs", 18},
                {"The answer is 18, since 2 * 9 is not 19.", 18},
                {"The answer is 18 (twice 9).", 18},
                {"The answer is 18. I checked 2 times that the answer is correct.", 18},
                {"The final answer is $18$. I hope it is correct.", 18},
                {"**Final Answer:**\n\\[\n18\n\\]\nChecked 2 times.", 18},
                {"### Answer\n18\n\nChecked 2 times.", 18},
                {"Answer: She sells 9 eggs and makes 18 dollars.", 18},
                {"13 * 2 = $<<13*2=26>>26\nA: 26", 26},
                {"A: 3 hens lay 6 eggs each.\nSo there are 18.", 18},
                {"<answer> 18 </answer> in 2 steps", 18},
                {"<answer>\nShe makes $18 a day.\n</answer> 2", 18},
                {R"(<answer>$\boxed{18}$</answer>)", 18},
                {"She makes **$18** in 1 day.", 18},
                {"**1.** Add.\nIn all there are 18.", 18},
                {R"(<think>\boxed{17}? No.</think>It is 18.)", 18},
                {"9 * 2 = 18", 18},
                {"The rest is 21-3", 3},
                {"It covers 18 cm^2", 18},
                {"It is 18m long", 18},
                {"答案是18。", 18},
                {"The answer is (B).", "B"},
                {"So it must be **Evelyn**.", R"(\text{evelyn})"},
                {"That leaves us with $x^2 + 1$.", "x^{2}+1"}});
        QVERIFY2(wrong.isEmpty(), qPrintable(wrong));
    }

    void notation_does_not_change_an_answer() {
        const QString wrong =
            wrongly_scored(1, {{R"(\boxed{\$1{,}234.00})", "1234"},
                               {R"(\boxed{10,\!000})", 1e4},
                               {R"(\boxed{18 \text{ dollars}})", "18"},
                               {"The answer is 18km/h.", "18"},
                               {R"(\boxed{90^\circ})", 90},
                               {R"(\boxed{25\%})", 25},
                               {"It is 25%.", 0.25},
                               {"#### 1.5 million", 1500000},
                               {R"(\boxed{\frac{3}{4}})", 0.75},
                               {R"(\boxed{-\tfrac12})", "-0.5"},
                               {R"(It is $\frac{-6}{8}$.)", "-3/4"},
                               {R"(\boxed{2\frac{1}{2}})", "5/2"},
                               {"The answer is .5", "1/2"},
                               {"The answer is 0.333333", R"(\frac{1}{3})"},
                               {"It falls to −7.", -7},
                               {"He is left with -$7.", -7},
                               {R"(\boxed{3 \times 10^{-5}})", 3e-5},
                               {R"(\boxed{x = 5})", 5},
                               {R"(\boxed{\left( 3, \frac{\pi}{2} \right)})", "(3,π/2)"},
                               {R"(\boxed{2 \cdot \sqrt{5}})", R"(2\sqrt5)"},
                               {R"(\boxed{1} and \boxed{2})", "1, 2"},
                               {R"(\boxed{\{1, 2\}})", R"(\{1,2\})"},
                               {"#### 30", "She needs 30 minutes."},
                               {"#### 8", Json::array({"7", "8"})},
                               {"#### 8", R"(We add 3 and 5 to get $\boxed{8}$, in 1 step.)"}});
        QVERIFY2(wrong.isEmpty(), qPrintable(wrong));
    }

    void near_misses_and_hedges_score_nothing() {
        const QString wrong =
            wrongly_scored(0, {{"#### 180", 18},
                               {"#### -18", 18},
                               {"#### 1.8", 18},
                               {"#### 1000000000000001", "1000000000000000"},
                               {"#### 1000000000000000000000001", "1000000000000000000000000"},
                               {"#### 0.33", "1/3"},
                               {"#### 50%", "0.5%"},
                               {"#### 1/0", 1},
                               {"#### 30", "2 hours and 30 minutes"},
                               {R"(\boxed{18x})", 18},
                               {"18x", 18},
                               {"It is 2^18.", 18},
                               {"18+x", 18},
                               {"sqrt(18)", 18},
                               {"So 18π", 18},
                               {R"(\boxed{18\pi})", 18},
                               {R"(\boxed{2\sqrt{18}})", 18},
                               {R"(\boxed{2^{18}})", 18},
                               {R"(\boxed{1,8})", 18},
                               {R"(\boxed{x \geq 18})", 18},
                               {R"(\boxed{\frac{x+1}{2}})", "x+1/2"},
                               {R"(\boxed{(1,2)})", "[1,2]"},
                               {R"(\boxed{17}. I had thought 18.)", 18},
                               {R"(\boxed{18} was my first try. Really it is \boxed{17}.)", 18},
                               {R"(\boxed{17} \boxed{18})", 18},
                               {R"($\boxed{18}$ or $\boxed{17}$)", 18},
                               {R"($x = \boxed{17}$ or $x = \boxed{18}$)", 18},
                               {R"(\boxed{x = 17 \text{ or } x = 18})", 18},
                               {"<answer>17</answer><answer>18</answer>", 18},
                               {"The answer is 17 or 18.", 18},
                               {"The answer is 18 eggs or 17 eggs.", 18},
                               {"The answer is not 18.", 18},
                               {"<think>It may be 18", 18},
                               {"<think>#### 18</think>", 18},
                               {"", 0}});
        QVERIFY2(wrong.isEmpty(), qPrintable(wrong));
    }

    void an_equation_or_a_formula_is_compared_in_full() {
        const QString wrong = wrongly_scored(0, {{R"(\boxed{0})", "3x+4y-5z+7=0"},
                                                 {R"(\boxed{0})", "The plane is $2x+y-7=0$."},
                                                 {R"(\boxed{5 \text{ million}})", 5},
                                                 {R"(\boxed{x-y=0})", "x+2y-z=0"},
                                                 {R"(\boxed{x+3y=4})", "3x+y=4"},
                                                 {R"(\boxed{x=7})", "y=7"},
                                                 {R"(\boxed{a=1,b=3})", "a=2,b=3"},
                                                 {R"(\boxed{(4,3)})", "(3,4)"},
                                                 {R"(\boxed{3})", "3m+n"},
                                                 {R"(\boxed{3m-n})", "3m+n"},
                                                 {R"(\boxed{5m^3})", "5m^2"},
                                                 {R"(\boxed{3g})", "3mg"}}) +
                              wrongly_scored(1, {{R"(\boxed{3x + y = 4})", "3x+y=4"},
                                                 {R"(\boxed{3 m + n})", "3m+n"},
                                                 {R"(\boxed{-4, 7})", "7,-4"},
                                                 {R"(\boxed{\{5,4\}})", R"(\{4,5\})"},
                                                 {R"(\boxed{(2,1.5)})", R"((2,\frac{3}{2}))"},
                                                 {R"(\boxed{x \leq 6})", R"(x \le 6)"},
                                                 {R"(\boxed{(1,+\infty)})", R"((1,\infty))"},
                                                 {R"(\boxed{[0,4]})", R"(x \in [0,4])"},
                                                 {R"(\boxed{x=1 \text{ or } x=4})", "1,4"},
                                                 {R"(\boxed{4\pi \text{ cm}^2})", R"(4\pi)"},
                                                 {R"(\boxed{3\sqrt{2}\text{ m}})", R"(3\sqrt{2})"},
                                                 {R"(\boxed{7 \text{ N}})", 7},
                                                 {R"(\boxed{30^\circ\text{C}})", 30}});
        QVERIFY2(wrong.isEmpty(), qPrintable(wrong));
    }

    void what_math_verify_would_pass_by_accident_scores_nothing() {
        const QString wrong = wrongly_scored(0, {{R"(\boxed{18 \text{ or 17}})", 18},
                                                 {"It is definitely not 18", 18},
                                                 {"It is less than 18", 18},
                                                 {R"(\boxed{0.0})", "2^{-30}"},
                                                 {R"(\boxed{\frac{1}{2^{98}}})", R"(\frac{1}{2^{99}})"},
                                                 {R"(\boxed{seat})", "east"},
                                                 {R"(\boxed{1:15})", "2:30"},
                                                 {R"(\boxed{2017})", "2023-01-05"},
                                                 {R"(\boxed{101_3})", "101_2"}}) +
                              wrongly_scored(1, {{R"(\boxed{0.0})", 0},
                                                 {R"(\boxed{10^{-7}})", R"(\frac{1}{10^7})"},
                                                 {R"(\boxed{\text{East}})", "east"},
                                                 {R"(\boxed{101_{2}})", "101_2"},
                                                 {R"(\boxed{zyx})", "xyz"}});
        QVERIFY2(wrong.isEmpty(), qPrintable(wrong));
    }

    void reasoning_that_the_prompt_opened_must_be_closed() {
        std::vector<RewardInput> inputs =
            samples({R"(Perhaps \boxed{6}, but)", R"(5?</think>\boxed{6})"}, 1, {{"answer", 6}});
        QCOMPARE(totals(math_.score(inputs)), "1 1");
        QCOMPARE(
            totals(reward_set(reward_config({{"type", "math"}, {"reasoning", "required"}})).score(inputs)),
            "0 1");
        for (RewardInput& input : inputs) input.prompt = "Q: <think>\n";
        QCOMPARE(totals(math_.score(inputs)), "0 1");
    }

    void the_sample_records_the_extracted_answer() {
        QCOMPARE(json_text(scored("So she pays $1,250.50 in all.", 3).columns),
                 R"({"math/answer":"1250.50"})");
        QCOMPARE(json_text(scored("I do not know.", 3).columns), R"({"math/answer":null})");
    }

    void a_row_without_an_answer_is_refused() {
        check_reward_input(config_, {.columns = {{"reward_model", {{"ground_truth", "18"}}}}});
        VERIFY_REFUSED(check_reward_input(config_, {.columns = {{"result", 1}}}), "this row has result");
        VERIFY_REFUSED(check_reward_input(config_, {.columns = {{"answer", " "}}}),
                       "rewards[0].answer_column: No final answer");
        for (const char* unclear :
             {"The plane is 2x+y-7=0.", "no solution for n > 2", "increasing on (0, 2)"})
            VERIFY_REFUSED(check_reward_input(config_, {.columns = {{"answer", unclear}}}),
                           "No final answer");
    }

    void huge_and_broken_responses_are_quick() {
        for (const std::string piece :
             {"\\boxed{", "\\frac{", "{", "1,", "9", "answer is ", "<answer>", "**", "#### ", "\n",
              "\\text{1", "\xE2\x88", "<answer>1</answer>", "= 1 "}) {
            std::string response;
            while (response.size() < 500'000) response += piece;
            const auto start = std::chrono::steady_clock::now();
            QCOMPARE(scored(response, 18).total + scored(response, "y").total, 0.0);
            QVERIFY2(seconds_since(start) < 10, piece.c_str());
        }
    }

    void every_gsm8k_solution_gives_its_own_answer() {
        size_t rows = 0;
        for (const char* name : {"test.jsonl", "train.jsonl"}) {
            for (const Json& row : gsm8k(name)) {
                const std::string solution = row.at("answer");
                std::string number = solution.substr(solution.rfind("#### ") + 5);
                std::erase(number, ',');
                const Scores scores = scored(solution, solution);
                QVERIFY2(scores.total == 1 && scores.columns.at("math/answer") == number, solution.c_str());
                ++rows;
            }
        }
        if (rows == 0) QSKIP("GSM8K is not in ../shared/data");
        QCOMPARE(rows, size_t{1319 + 7473});
    }

    void model_solutions_are_judged_as_gsm8k_published() {
        const std::vector<Json> rows = gsm8k("example_model_solutions.first300.jsonl");
        if (rows.empty()) QSKIP("GSM8K is not in ../shared/data");
        int agreed = 0;
        for (const Json& row : rows) {
            for (const Json& model : row) {
                if (!model.is_object()) continue;
                const bool is_right = scored(model.at("solution"), row.at("ground_truth")).total == 1;
                agreed += model.at("is_correct") == is_right ? 1 : 0;
            }
        }
        QCOMPARE(agreed, 1200);
    }
};

REINS_TEST_SUITE(MathRewardTest)
#include "math_reward_test.moc"
