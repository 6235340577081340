// A sample's text, coloured by its per-token stats.
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QColor>
#include <QComboBox>
#include <QEvent>
#include <QHelpEvent>
#include <QImage>
#include <QLabel>
#include <QTabBar>
#include <QTableView>
#include <QTextBlock>
#include <QToolTip>
#include <algorithm>
#include <cmath>
#include <map>

#include "app/widgets/formatting.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/inspect/inspect_driver.h"
#include "tests/ui/inspect/trained_run.h"
#include "ui/theme/theme.h"
#include "ui/tokens/token_text.h"

using namespace reins;
using namespace reins::test;

class TokenTextTest : public QObject, private TrainedRun {
    Q_OBJECT

    // The real run's token ids are bytes.
    void copy_tokenizer(const WrittenRun& written) const {
        fs::copy_file(real_ / "manifest.json", written.folder.manifest(),
                      fs::copy_options::overwrite_existing);
    }

    static SampleRecord with_bytes(const std::string& id, const std::string& response) {
        SampleRecord sample{.id = id,
                            .step = 1,
                            .split = "train",
                            .prompt = "Say",
                            .response = response,
                            .reward = 1,
                            .tokens = TokenLists()};
        for (const unsigned char byte : response) {
            sample.tokens->ids.push_back(byte);
            sample.tokens->logprob.push_back(-1);
            sample.tokens->ref_logprob.push_back(-1);
        }
        return sample;
    }

    static bool select_first_sample(DrivenWindow& window, int rows) {
        if (!QTest::qWaitFor(
                [&] { return window.run() != nullptr && window.run()->samples().rowCount() == rows; },
                kTimeoutMs))
            return false;
        window.press(Qt::Key_2);
        return QTest::qWaitFor(
            [&] {
                return window.select_sample(0) && window.visible("sample id") != nullptr &&
                       !window.visible<QLabel>("sample id")->text().isEmpty();
            },
            kTimeoutMs);
    }

private slots:
    void initTestCase() { QCOMPARE(train_real_run(), ""); }

    void tokens_show_their_stats_by_colour_pointer_and_keyboard() {
        const WrittenRun written("tokens");
        copy_tokenizer(written);
        SampleRecord sample = with_bytes("train-1-0", "MW中x");
        sample.tokens->logprob = {-1, -0.5, -3, -1, -1, -1};
        sample.tokens->ref_logprob = {-1, -2.5, -2, -1, -1.25, -1};
        sample.tokens->entropy = {1, 2, 3, 4, 5, NAN};
        written.add(sample);
        DrivenWindow window(written.path());
        QVERIFY(select_first_sample(window, 1));
        auto* text = window.visible<ui::TokenText>("Response");
        const auto stats = [&] { return window.visible("token figures")->accessibleName(); };
        QCOMPARE(text->text(), "MW中x");
        QCOMPARE(window.visible("token scale")->accessibleName(), "From −1 to 2");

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
        QCOMPARE(stats(), "Token 2 of 6 “W”  KL 2 · log-probability −0.5 · entropy 2 · reference −2.5");
        QTest::keyClick(text, Qt::Key_E);
        QVERIFY(stats().startsWith("Token 3 of 6 “中”  KL −1"));
        for (int i = 0; i < 2; ++i) QTest::keyClick(text, Qt::Key_Right);
        QVERIFY(stats().startsWith("Token 5 of 6, the rest of a character  KL 0.25"));
        QVERIFY(window.choose("colour by", "By entropy"));
        QCOMPARE(window.visible("token scale")->accessibleName(), "From 0 to 5");
        QVERIFY(window.click("most extreme"));
        QVERIFY(stats().startsWith("Token 6 of 6 “x”  entropy NaN"));
        QCOMPARE(window.visible<QComboBox>("colour by")->findText("By value"), -1);
    }

    void a_real_sample_has_every_measure_and_opens_the_rest_of_its_group() {
        DrivenWindow window(app::qt(real_));
        QVERIFY(select_first_sample(window, 8));
        QCOMPARE(window.visible<QComboBox>("colour by")->count(), 6);
        const QString first = window.visible<QLabel>("sample id")->text();
        auto* tabs = window.visible<QTabBar>("sample pages");
        QCOMPARE(tabs->tabText(1), "Group of 2");
        QTest::keyClick(tabs, Qt::Key_Right);
        auto* group = window.visible<QTableView>("Its group");
        const QAbstractItemModelTester tester(group->model());
        const QModelIndex other = group->model()->index(1 - group->currentIndex().row(), 1);
        QTest::mouseClick(group->viewport(), Qt::LeftButton, {}, group->visualRect(other).center());
        const int index = first.section('-', -1).toInt() ^ 1;
        AWAIT_EQUAL(window.visible<QLabel>("sample id")->text(), QString("train-1-%1").arg(index));
        const Json record = rows_in(real_ / "samples.jsonl").at(index);
        QCOMPARE(text_in(window, "Response"), app::qt(record["response"]));
        QTest::keyClick(window.visible("Response"), Qt::Key_End);
        QVERIFY(window.visible("token figures")
                    ->accessibleName()
                    .contains("advantage " +
                              app::format_number(record["tokens"]["advantage"][11].get<double>())));
    }

    void a_sample_without_token_stats_says_why() {
        const WrittenRun written("thinned");
        copy_tokenizer(written);
        written.add({.id = "train-1-0", .step = 1, .split = "train", .response = "plain"});
        DrivenWindow window(written.path());
        QVERIFY(select_first_sample(window, 1));
        QCOMPARE(text_in(window, "Response"), "plain");
        QVERIFY(window.visible("token figures")->accessibleName().contains("samples.token_share"));
        QVERIFY(!window.visible("colour by") && !window.visible("token scale"));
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
        copy_tokenizer(written);
        SampleRecord sample = with_bytes("train-1-0", response.toStdString());
        sample.tokens->logprob.back() = -4;
        written.add(sample);
        DrivenWindow window(written.path());
        QVERIFY(select_first_sample(window, 1));
        auto* text = window.visible<ui::TokenText>("Response");
        QCOMPARE(text->toPlainText().left(start.size()), start);
        window.press(Qt::Key_J);
        QVERIFY(window.visible("token figures")->accessibleName().contains("KL −3"));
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
        copy_tokenizer(written);
        written.add(with_bytes("train-1-0", "ab אב cd"));
        DrivenWindow window(written.path());
        QVERIFY(select_first_sample(window, 1));
        const auto* text = window.visible<ui::TokenText>("Response");
        double edge = 0;
        for (const int token : {0, 1, 2, 5, 3, 7, 8, 9}) {
            QVERIFY2(text->box_of(token).left() > edge, qPrintable(QString::number(token)));
            edge = text->box_of(token).left();
        }
    }
};

REINS_TEST_SUITE(TokenTextTest)
#include "token_text_test.moc"
