#include "ui/start/manual_window.h"

#include <QDesktopServices>
#include <QDialog>
#include <QDir>
#include <QFileInfo>
#include <QRegularExpression>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>
#include <QUrl>
#include <algorithm>
#include <stdexcept>
#include <vector>

#include "app/backend/background.h"
#include "app/widgets/formatting.h"
#include "base/files/files.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"

namespace reins::ui {

struct ManualPage {
    QString file;
    QString title;
    QString markdown;
};

namespace {

std::vector<ManualPage> read_manual() {
    // QTextBrowser would read an image on the UI thread, and show it unscaled.
    static const QRegularExpression image(R"(!\[[^\]]*\]\([^)]*\))");
    const QDir docs(app::qt(resource_folder().parent_path() / "doc" / "reins" / "docs"));
    std::vector<ManualPage> pages;
    for (const char* part : {"start", "guides", "reference"}) {
        for (const QFileInfo& file :
             QDir(docs.filePath(part)).entryInfoList({"*.md"}, QDir::Files, QDir::Name)) {
            const QString text = app::qt(read_file(file.filePath().toStdString())).remove(image);
            pages.push_back(
                {file.absoluteFilePath(), QString(part) + " ▸ " + text.section('\n', 0, 0).mid(2), text});
        }
    }
    if (pages.empty()) throw std::runtime_error(docs.path().toStdString() + " has no pages.");
    return pages;
}

// Qt's Markdown leaves no space around headings or in table cells, and does not wrap code.
void show_page(QTextBrowser* view, const QString& markdown) {
    view->setMarkdown(markdown);
    QTextCursor edit(view->document());
    edit.beginEditBlock();
    for (QTextBlock block = view->document()->begin(); block.isValid(); block = block.next()) {
        QTextBlockFormat format = block.blockFormat();
        format.setNonBreakableLines(false);
        if (format.headingLevel() > 0) {
            format.setTopMargin(format.headingLevel() > 1 ? 18 : 0);
            format.setBottomMargin(6);
        }
        QTextCursor(block).setBlockFormat(format);
    }
    for (QTextFrame* frame : view->document()->rootFrame()->childFrames()) {
        auto* table = qobject_cast<QTextTable*>(frame);
        if (table == nullptr) continue;
        QTextTableFormat format = table->format();
        format.setBorderCollapse(true);
        format.setBorderBrush(colors().border);
        format.setCellPadding(5);
        format.setBottomMargin(8);
        table->setFormat(format);
    }
    edit.endEditBlock();
}

}  // namespace

void show_manual(QWidget* parent) {
    if (auto* open = parent->findChild<QDialog*>("manual")) return open->activateWindow();
    auto* dialog = new QDialog(parent);
    dialog->setObjectName("manual");
    dialog->setWindowTitle("Manual – Reins");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    auto* contents = new ComboBox;
    contents->setObjectName("manual pages");
    contents->setAccessibleName("Page");
    auto* text = new QTextBrowser;
    text->setObjectName("manual text");
    text->setOpenLinks(false);
    text->document()->setDocumentMargin(16);
    QVBoxLayout* column = make_column(dialog, {kGap, kGap, kGap, kGap});
    column->addWidget(contents);
    column->addWidget(text, 1);
    app::in_background(
        dialog, read_manual,
        [contents, text](const std::vector<ManualPage>& pages) {
            QObject::connect(contents, &QComboBox::currentIndexChanged, text,
                             [text, pages](int page) { show_page(text, pages.at(page).markdown); });
            for (const ManualPage& page : pages) contents->addItem(page.title, page.file);
            contents->setCurrentIndex(
                std::max(0, contents->findData("tutorial.md", Qt::UserRole, Qt::MatchEndsWith)));
        },
        [text](const QString& message) {
            text->setPlainText("The manual cannot be read. It comes with the reins package. " + message);
        });
    QObject::connect(text, &QTextBrowser::anchorClicked, contents, [contents](const QUrl& link) {
        const QUrl target = QUrl::fromLocalFile(contents->currentData().toString()).resolved(link);
        if (const int page = contents->findData(target.toLocalFile()); page >= 0) {
            contents->setCurrentIndex(page);
        } else if (link.scheme() == "https") {
            QDesktopServices::openUrl(link);
        }
    });
    dialog->resize(QSize(860, 680).boundedTo(parent->size()));
    dialog->show();
}

}  // namespace reins::ui
