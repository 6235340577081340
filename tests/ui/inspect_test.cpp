// Tokens, following a prompt, blind A/B, trying a prompt and rescoring, on one small real run and on written
// ones.
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QClipboard>
#include <QProcess>
#include <QTabBar>
#include <QTableView>
#include <QTextBlock>
#include <QToolTip>
#include <map>
#include <set>
#include <sstream>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/ui/driven_window.h"
#include "ui/inspect/step_chart.h"
#include "ui/theme/theme.h"
#include "ui/tokens/token_text.h"
#include "ui/widgets/banner.h"

using namespace reins;
using namespace reins::test;

#define AWAIT(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, kPatienceMs)
#define AWAIT_EQUAL(actual, expected) QTRY_COMPARE_WITH_TIMEOUT(actual, expected, kPatienceMs)

namespace {

std::vector<Json> rows_in(const fs::path& file) {
    std::vector<Json> rows;
    std::istringstream lines(fs::exists(file) ? read_file(file) : "");
    for (std::string line; std::getline(lines, line);) rows.push_back(Json::parse(line));
    return rows;
}

// Opens a window of the Inspect menu. Null if it does not come.
QWidget* inspect(DrivenWindow& window, const char* keys, const QString& title) {
    if (!QTest::qWaitFor([&] { return window.run() != nullptr && !window.run()->is_loading(); }, kPatienceMs))
        return nullptr;
    if (!activate(&window)) return nullptr;
    QTest::keySequence(&window, QKeySequence(keys));
    QWidget* opened = window.seen(title);
    return opened != nullptr && activate(opened) ? opened : nullptr;
}

QString text_in(const DrivenWindow& window, const QString& name) {
    const auto* view = window.seen<ui::LongText>(name);
    return view != nullptr ? view->text() : "not shown";
}

QString cells_of(const QTableView* table) {
    QStringList rows;
    for (int row = 0; table != nullptr && row < table->model()->rowCount(); ++row) {
        QStringList cells;
        for (int column = 0; column < table->model()->columnCount(); ++column) {
            if (!table->isColumnHidden(column)) cells << table->model()->index(row, column).data().toString();
        }
        rows << cells.join('|');
    }
    return rows.join('\n');
}

bool select_first_sample(DrivenWindow& window, int rows) {
    if (!QTest::qWaitFor(
            [&] { return window.run() != nullptr && window.run()->samples().rowCount() == rows; },
            kPatienceMs))
        return false;
    window.press(Qt::Key_2);
    return QTest::qWaitFor(
        [&] {
            return window.select_sample(0) && window.seen("sample id") != nullptr &&
                   !window.seen<QLabel>("sample id")->text().isEmpty();
        },
        kPatienceMs);
}

}  // namespace

class InspectTest : public QObject {
    Q_OBJECT

    std::optional<PrivateHome> home_;
    fs::path real_;

    QString train(const std::string& name, Json config) const {
        config["policy"] = {{"model", "builtin:tiny"}, {"precision", "float32"}};
        config["devices"] = {{"type", "cpu"}, {"ranks", 1}, {"threads", 1}};
        config["data"]["chat"] = {{"system", "Be brief."},
                                  {"template", home_->path("chat.jinja").toStdString()}};
        const QString file = home_->path(app::qt(name + ".json"));
        write_file_atomically(file.toStdString(), to_line(config));
        QProcess reins;
        reins.start(app::qt(program_path("reins")), {"train", file, "--out", app::qt(runs_folder() / name)});
        return reins.waitForFinished(kPatienceMs) && reins.exitCode() == 0
                   ? QString()
                   : "failed: " + reins.readAllStandardError();
    }

    // Its token ids are bytes.
    void lend_tokenizer(const WrittenRun& written) const {
        fs::copy_file(real_ / "manifest.json", written.folder.manifest(),
                      fs::copy_options::overwrite_existing);
    }

    static SampleRecord with_bytes(const std::string& id, const std::string& response) {
        SampleRecord sample{
            .id = id, .step = 1, .split = "train", .prompt = "Say", .response = response, .reward = 1};
        for (const unsigned char byte : response) {
            sample.tokens["ids"].push_back(byte);
            sample.tokens["logprob"].push_back(-1);
            sample.tokens["ref_logprob"].push_back(-1);
        }
        return sample;
    }

    static void add_held_out(const WrittenRun& run, int step, int row, const std::string& prompt,
                             const std::string& response, double reward) {
        run.add({.id = "eval-" + std::to_string(step) + "-" + std::to_string(row),
                 .step = step,
                 .split = "eval",
                 .row = row,
                 .group = row,
                 .prompt = prompt,
                 .response = response,
                 .finish = "end",
                 .reward = reward});
    }

private slots:
    void initTestCase() {
        home_.emplace();
        real_ = runs_folder() / "real";
        write_file_atomically(home_->path("chat.jinja").toStdString(),
                              "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
                              "{% if add_generation_prompt %}[assistant]{% endif %}");
        const std::string prompts = home_->path("prompts.txt").toStdString();
        write_file_atomically(prompts, "one\ntwo\nthree\nfour\n");
        QCOMPARE(
            train("real", {{"steps", 1},
                           {"data", {{"train", prompts}}},
                           {"generation", {{"max_new_tokens", 12}, {"min_new_tokens", 12}}},
                           {"rewards",
                            {{{"name", "letters"},
                              {"type", "regex"},
                              {"pattern", "[a-z]"},
                              {"measure", "count"},
                              {"input", "response"}}}},
                           {"batch", {{"prompts", 4}, {"samples_per_prompt", 2}, {"mini", 8}, {"epochs", 1}}},
                           {"optimizer", {{"lr", 0.01}}}}),
            "");
    }

    void cleanupTestCase() { home_.reset(); }

    void tokens_show_their_figures_by_colour_pointer_and_keyboard() {
        const WrittenRun written("tokens");
        lend_tokenizer(written);
        SampleRecord sample = with_bytes("train-1-0", "MW中x");
        sample.tokens["logprob"] = {-1, -0.5, -3, -1, -1, -1};
        sample.tokens["ref_logprob"] = {-1, -2.5, -2, -1, -1.25, -1};
        sample.tokens["entropy"] = {1, 2, 3, 4, 5, "nan"};
        written.add(sample);
        DrivenWindow window(written.path());
        QVERIFY(select_first_sample(window, 1));
        auto* text = window.seen<ui::TokenText>("Response");
        const auto figures = [&] { return window.seen("token figures")->accessibleName(); };
        QCOMPARE(text->text(), "MW中x");
        QCOMPARE(window.seen("token scale")->accessibleName(), "From −1 to 2");

        const QImage picture = text->viewport()->grab().toImage();
        const auto shade = [&](int token) {
            // The colour behind its letters is the commonest in its box.
            const QRectF box = text->box_of(token).adjusted(0, 0, -1, -1);
            const QImage part = picture.copy(
                QRectF(box.topLeft() * picture.devicePixelRatio(), box.size() * picture.devicePixelRatio())
                    .toRect());
            std::map<QRgb, int> counts;
            for (int i = 0; i < part.width() * part.height(); ++i)
                ++counts[part.pixel(i % part.width(), i / part.width())];
            counts.erase(ui::colors().text.rgb());
            const auto commonest =
                std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
            return commonest != counts.end() ? QColor(commonest->first) : QColor();
        };
        QCOMPARE(shade(0), QColor(Qt::white));
        QVERIFY(shade(1).red() > shade(1).blue() + 60);
        QVERIFY2(shade(2).blue() > shade(2).red() + 20, qPrintable(shade(2).name()));

        QHelpEvent hover(QEvent::ToolTip, text->box_of(1).center().toPoint(), {});
        QApplication::sendEvent(text->viewport(), &hover);
        QVERIFY2(QToolTip::text().contains("“W”<br>KL 2<br>log-probability −0.5"),
                 qPrintable(QToolTip::text()));
        QToolTip::hideText();

        window.press(Qt::Key_J);
        QCOMPARE(figures(), "Token 2 of 6 “W”  KL 2 · log-probability −0.5 · entropy 2 · reference −2.5");
        QTest::keyClick(text, Qt::Key_E);
        QVERIFY(figures().startsWith("Token 3 of 6 “中”  KL −1"));
        for (int i = 0; i < 2; ++i) QTest::keyClick(text, Qt::Key_Right);
        QVERIFY(figures().startsWith("Token 5 of 6, the rest of a character  KL 0.25"));
        QVERIFY(window.choose("colour by", "By entropy"));
        QCOMPARE(window.seen("token scale")->accessibleName(), "From 0 to 5");
        QVERIFY(window.click("most extreme"));
        QVERIFY(figures().startsWith("Token 6 of 6 “x”  entropy NaN"));
        QCOMPARE(window.seen<QComboBox>("colour by")->findText("By value"), -1);
    }

    void a_real_sample_has_every_measure_and_opens_the_rest_of_its_group() {
        DrivenWindow window(app::qt(real_));
        QVERIFY(select_first_sample(window, 8));
        QCOMPARE(window.seen<QComboBox>("colour by")->count(), 6);
        const QString first = window.seen<QLabel>("sample id")->text();
        auto* tabs = window.seen<QTabBar>("sample pages");
        QCOMPARE(tabs->tabText(1), "Group of 2");
        QTest::keyClick(tabs, Qt::Key_Right);
        auto* group = window.seen<QTableView>("Its group");
        const QAbstractItemModelTester tester(group->model());
        const QModelIndex other = group->model()->index(1 - group->currentIndex().row(), 1);
        QTest::mouseClick(group->viewport(), Qt::LeftButton, {}, group->visualRect(other).center());
        const int place = first.section('-', -1).toInt() ^ 1;
        AWAIT_EQUAL(window.seen<QLabel>("sample id")->text(), QString("train-1-%1").arg(place));
        const Json record = rows_in(real_ / "samples.jsonl").at(place);
        QCOMPARE(text_in(window, "Response"), app::qt(record["response"]));
        QTest::keyClick(window.seen("Response"), Qt::Key_End);
        QVERIFY(window.seen("token figures")
                    ->accessibleName()
                    .contains("advantage " +
                              app::format_number(record["tokens"]["advantage"][11].get<double>())));
    }

    void a_sample_without_token_figures_says_why() {
        const WrittenRun written("thinned");
        lend_tokenizer(written);
        written.add({.id = "train-1-0", .step = 1, .split = "train", .response = "plain", .tokens = Json()});
        DrivenWindow window(written.path());
        QVERIFY(select_first_sample(window, 1));
        QCOMPARE(text_in(window, "Response"), "plain");
        QVERIFY(window.seen("token figures")->accessibleName().contains("samples.token_share"));
        QVERIFY(!window.seen("colour by") && !window.seen("token scale"));
    }

    void any_response_shows_as_text_data() {
        QTest::addColumn<QByteArray>("response");
        QTest::addColumn<QString>("start");
        QTest::newRow("markup") << QByteArray("<b>x</b> &amp; <img src=y>") << "<b>x</b> &amp; <img src=y>";
        QTest::newRow("controls") << QByteArray("a\0b\x1b[0m\r\nc\xE2\x80\xAE!", 14)
                                  << "a\\x00b\\x1b[0m\\x0d\nc\\u202e!";
        QTest::newRow("broken") << QByteArray("a\xFF\xE4\xB8 b") << "a\uFFFD\uFFFD b";
        QTest::newRow("right to left") << QByteArray("שלום abc مرحبا") << "שלום abc مرحبا";
        QTest::newRow("one long word") << QByteArray(100000, 'w') << "wwww";
        QTest::newRow("line breaks") << QByteArray(100000, '\n') << "\n\n\n";
    }

    void any_response_shows_as_text() {
        QFETCH(QByteArray, response);
        QFETCH(QString, start);
        const WrittenRun written(QTest::currentDataTag());
        lend_tokenizer(written);
        SampleRecord sample = with_bytes("train-1-0", response.toStdString());
        sample.tokens["logprob"].back() = -4;
        written.add(sample);
        DrivenWindow window(written.path());
        QVERIFY(select_first_sample(window, 1));
        auto* text = window.seen<ui::TokenText>("Response");
        QCOMPARE(text->toPlainText().left(start.size()), start);
        window.press(Qt::Key_J);
        QVERIFY(window.seen("token figures")->accessibleName().contains("KL −3"));
        QVERIFY(text->box_of(static_cast<int>(response.size()) - 1).width() > 0);
        text->viewport()->grab();

        // What the display costs must not grow with the text.
        int laid_out = 0;
        for (QTextBlock block = text->document()->begin(); block.isValid(); block = block.next())
            laid_out += block.layout()->lineCount() > 0 ? block.length() : 0;
        QVERIFY2(laid_out < 20000 && text->blockCount() < 1000, qPrintable(QString::number(laid_out)));

        QTest::keyClick(text, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClick(text, Qt::Key_C, Qt::ControlModifier);
        QCOMPARE(QApplication::clipboard()->text(), app::qt(Json::parse(to_line(sample.response))));
    }

    void right_to_left_tokens_are_coloured_where_their_letters_are() {
        const WrittenRun written("hebrew");
        lend_tokenizer(written);
        written.add(with_bytes("train-1-0", "ab אב cd"));
        DrivenWindow window(written.path());
        QVERIFY(select_first_sample(window, 1));
        const auto* text = window.seen<ui::TokenText>("Response");
        double edge = 0;
        for (const int token : {0, 1, 2, 5, 3, 7, 8, 9}) {
            QVERIFY2(text->box_of(token).left() > edge, qPrintable(QString::number(token)));
            edge = text->box_of(token).left();
        }
    }

    void a_prompt_is_followed_live_and_beside_another_run() {
        const WrittenRun other("followed too");
        add_held_out(other, 0, 0, "Sea?", "their start", 1);
        add_held_out(other, 5, 0, "Sea?", "their end", 7);
        const WrittenRun written("followed", RunState::Running);
        for (const int step : {0, 10}) {
            add_held_out(written, step, 0, "Sky?", "sky " + std::to_string(step), step);
            add_held_out(written, step, 1, "Sea?", "sea " + std::to_string(step), -step);
        }
        DrivenWindow window(written.path());
        QVERIFY(inspect(window, "Ctrl+H", "Follow a prompt"));
        const auto steps = [&] { return cells_of(window.seen<QTableView>("Evaluations")); };
        AWAIT_EQUAL(steps(), "0|0.00|sky 0\n10|10.00|sky 10");
        auto* prompts = window.seen<QTableView>("Held-out prompts");
        const QAbstractItemModelTester prompt_tester(prompts->model());
        const QAbstractItemModelTester step_tester(window.seen<QTableView>("Evaluations")->model());
        QCOMPARE(cells_of(prompts), "Sky?|0.00|10.00\nSea?|0.00|−10.00");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Down);
        AWAIT_EQUAL(text_in(window, "Followed response"), "sea 10");

        add_held_out(written, 20, 1, "Sea?", "sea 20", 3);
        AWAIT(window.choose("beside", "Beside followed too"));
        AWAIT_EQUAL(
            steps(),
            "0|0.00|sea 0|1.00|their start\n5|||7.00|their end\n10|−10.00|sea 10||\n20|3.00|sea 20||");
        const auto& lines = static_cast<ui::StepChart*>(window.seen("Its reward"))->lines();
        QCOMPARE(lines[0].points.values, QList<double>({0, -10, 3}));
        QCOMPARE(lines[1].points.steps, QList<double>({0, 5}));
        QTest::keyClick(window.seen("Evaluations"), Qt::Key_Home, Qt::ControlModifier);
        AWAIT_EQUAL(text_in(window, "Followed response") + '|' + text_in(window, "Other run's response"),
                    "sea 0|their start");

        QTest::keyClick(prompts, Qt::Key_Up);
        AWAIT(window.seen<QPlainTextEdit>("Other run's response")
                  ->placeholderText()
                  .contains("is not in that run's eval set"));
    }

    void reward_model_and_dpo_train_on_blind_choices_as_they_were_saved() {
        const fs::path file = data_folder() / "preferences" / "real.jsonl";
        DrivenWindow window(app::qt(real_));
        QWidget* blind = inspect(window, "Ctrl+B", "Blind A/B");
        QVERIFY(blind);
        const auto pair = [&] {
            return QStringList{text_in(window, "Response A"), text_in(window, "Response B")};
        };
        const auto answer = [&](Qt::Key key, const QString& saved) {
            if (!QTest::qWaitFor([&] { return window.seen("Response A") != nullptr; }, kPatienceMs))
                return QStringList();
            const QStringList shown = pair();
            QTest::keyClick(blind, key);
            return QTest::qWaitFor([&] { return window.says(saved); }, kPatienceMs) ? shown : QStringList();
        };
        const QStringList first = answer(Qt::Key_Left, "1 preference and 0 ties");
        QCOMPARE(rows_in(file).size(), 1);
        const QStringList second = answer(Qt::Key_A, "2 preferences and 0 ties");
        answer(Qt::Key_U, "1 preference and 0 ties");
        QCOMPARE(rows_in(file).size(), 1);
        QCOMPARE(answer(Qt::Key_Right, "2 preferences and 0 ties"), second);
        const QStringList tied = answer(Qt::Key_T, "2 preferences and 1 tie");
        QStringList skipped = answer(Qt::Key_S, "No pair is left");
        QCOMPARE(app::qt(rows_in(file.parent_path() / "real.ties.jsonl").at(0)["first"][0]["content"]),
                 tied.at(0));

        // Another sitting asks only what was skipped.
        blind->close();
        AWAIT(window.findChild<QWidget*>("Blind A/B") == nullptr);
        QVERIFY(blind = inspect(window, "Ctrl+B", "Blind A/B"));
        QStringList again = answer(Qt::Key_S, "No pair is left");
        skipped.sort();
        again.sort();
        QCOMPARE(again, skipped);

        std::map<std::string, std::string> prompt_of;
        for (const Json& sample : rows_in(real_ / "samples.jsonl"))
            prompt_of[sample["response"]] = sample["prompt"];
        for (const std::string algorithm : {"dpo", "reward_model"}) {
            QCOMPARE(train(algorithm, {{"steps", 1},
                                       {"algorithm", {{"name", algorithm}}},
                                       {"data", {{"train", file.string()}, {"shuffle", false}}},
                                       {"batch", {{"prompts", 2}}}}),
                     "");
            QStringList trained;
            for (const Json& sample : rows_in(runs_folder() / algorithm / "samples.jsonl")) {
                trained << app::qt(sample["columns"]["preference"]) + ' ' + app::qt(sample["response"]);
                QCOMPARE(sample["columns"]["prompt_messages"].size(), 2);
                if (algorithm == "dpo")
                    QCOMPARE(app::qt(sample["prompt"]), app::qt(prompt_of.at(sample["response"])));
            }
            QCOMPARE(trained, QStringList({"chosen " + first.at(0), "rejected " + first.at(1),
                                           "chosen " + second.at(1), "rejected " + second.at(0)}));
        }
    }

    void two_runs_are_compared_blind_into_an_existing_file() {
        constexpr int prompts = 40;
        const WrittenRun ours("mine");
        const WrittenRun theirs("rival");
        for (int row = 0; row < prompts; ++row) {
            const std::string prompt = "Q" + std::to_string(row);
            add_held_out(ours, 0, row, prompt, "early", 0);
            add_held_out(ours, 777, row, prompt, "red", 555);
            add_held_out(theirs, 888, row, prompt, "blue", 666);
        }
        const fs::path file = home_->path("old.jsonl").toStdString();
        write_file_atomically(file, R"({"chosen": "no prompt", "rejected": "apart"})");
        DrivenWindow window(ours.path());
        QWidget* blind = inspect(window, "Ctrl+B", "Blind A/B");
        QVERIFY(blind);
        AWAIT(window.choose("pairs from", "This run against rival"));
        QVERIFY(window.type("preference file", app::qt(file) + '\n'));
        AWAIT(window.says("old.jsonl, line 1: it is not a JSON object with"));

        const std::string old = R"({ "prompt": "Q7",  "chosen": "blue", "rejected": "red" })";
        write_file_atomically(file, old);
        QTest::keyClick(window.seen("preference file"), Qt::Key_Return);
        std::set<QString> left;
        for (int saved = 1; saved < prompts; ++saved) {
            AWAIT(window.says(app::counted(saved, "preference")) && window.seen("Response A"));
            QVERIFY(text_in(window, "Compared prompt") != "Q7");
            for (const QLabel* label : blind->findChildren<QLabel*>())
                QVERIFY(!label->text().contains(QRegularExpression("777|888|555|666|mine|rival")));
            left.insert(text_in(window, "Response A"));
            QTest::keyClick(blind, text_in(window, "Response A") == "red" ? Qt::Key_A : Qt::Key_B);
        }
        AWAIT(window.says("No pair is left"));
        QCOMPARE(left, std::set<QString>({"blue", "red"}));
        QVERIFY(read_file(file).starts_with(old + '\n'));
        const std::vector<Json> rows = rows_in(file);
        QCOMPARE(rows.size(), prompts);
        for (size_t i = 1; i < rows.size(); ++i) {
            QVERIFY(rows[i]["chosen"] == Json("red") && rows[i]["rejected"] == Json("blue"));
            QVERIFY(rows[i]["chosen_source"]["step"] == 777 && rows[i]["rejected_source"]["step"] == 888);
        }

        // Undo spares a line that another window has added since.
        write_all(open_file(file, O_WRONLY | O_APPEND), old + '\n', file);
        QTest::keyClick(blind, Qt::Key_Z, Qt::ControlModifier);
        AWAIT(window.says(app::counted(prompts - 1, "preference")));
        std::vector<Json> expected = rows;
        expected.back() = rows.front();
        QVERIFY(rows_in(file) == expected);

        fs::remove(file);
        fs::create_directory(file);
        QTest::keyClick(blind, Qt::Key_A);
        AWAIT(window.says("The choice was not saved."));
        QCOMPARE(text_in(window, "Compared prompt"), app::qt(rows.back()["prompt"]));
    }

    void a_typed_prompt_is_answered_by_the_checkpoint_and_the_reference() {
        DrivenWindow window(app::qt(real_));
        QWidget* trial = inspect(window, "Ctrl+T", "Try a prompt");
        QVERIFY(trial);
        QVERIFY(window.type("tried prompt", "Hello"));
        QTest::keyClick(trial, Qt::Key_Return, Qt::ControlModifier);
        QCOMPARE(window.seen<QAbstractButton>("generate")->text(), "Stop");
        AWAIT_EQUAL(window.seen<QAbstractButton>("generate")->text(), "Generate");
        QCOMPARE(trial->findChild<ui::Banner*>()->text(), "");
        QCOMPARE(text_in(window, "Prompt as seen"), "[system]Be brief.[user]Hello[assistant]");
        for (const char* name : {"Checkpoint's response", "Reference's response"})
            QCOMPARE(window.seen<ui::TokenText>(name)->stats().size(), 12);
        QVERIFY(window.says("Checkpoint of step 1"));
        QVERIFY(window.seen("token scale")->accessibleName() != "From 0 to 0");

        QVERIFY(window.type("tried prompt", ""));
        QVERIFY(window.click("generate"));
        AWAIT(window.says("The prompt is empty."));
    }

    void rescoring_sets_a_new_reward_against_the_stored_one() {
        const WrittenRun written("rescored");
        for (const char* name : {"manifest.json", "config.json"})
            fs::copy_file(real_ / name, written.folder.root() / name, fs::copy_options::overwrite_existing);
        int index = 0;
        for (const auto& [step, response, letters] :
             {std::tuple{1, "ab!", 2}, {1, "c!", 1}, {2, "abcdef", 6}, {2, "!!", 0}}) {
            written.add({.id = "train-" + std::to_string(index++),
                         .step = step,
                         .split = "train",
                         .prompt = "Say",
                         .response = response,
                         .finish = "end",
                         .reward = letters});
        }
        DrivenWindow window(written.path());
        QWidget* rescore = inspect(window, "Ctrl+Shift+R", "Rescore");
        QVERIFY(rescore);
        QVERIFY(window.type("rewards[0].pattern", "("));
        QVERIFY(window.click("rescore"));
        AWAIT(window.says("rewards[0].pattern"));

        QVERIFY(window.type("rewards[0].pattern", "!"));
        QTest::keyClick(rescore, Qt::Key_Return, Qt::ControlModifier);
        AWAIT_EQUAL(cells_of(window.seen<QTableView>("Greatest changes")),
                    "train-2|2|6.00|0.00|−6.00\ntrain-3|2|0.00|2.00|+2.00\ntrain-0|1|2.00|1.00|−1.00");
        const QAbstractItemModelTester tester(window.seen<QTableView>("Greatest changes")->model());
        QCOMPARE(window.seen("rescored")->accessibleName(), "4 samples · 3 changed");
        const auto& lines = static_cast<ui::StepChart*>(window.seen("Mean reward"))->lines();
        QCOMPARE(lines[0].points.values, QList<double>({1, 1}));
        QCOMPARE(lines[1].points.values, QList<double>({1.5, 3}));
        QTest::keyClick(window.seen("Greatest changes"), Qt::Key_Down);
        AWAIT_EQUAL(text_in(window, "Rescored response"), "!!");
    }
};

std::unique_ptr<QObject> inspect_suite() {
    return std::make_unique<InspectTest>();
}

#include "inspect_test.moc"
