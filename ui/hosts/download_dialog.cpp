#include "ui/hosts/download_dialog.h"

#include <QDesktopServices>
#include <QDialog>
#include <QDir>
#include <QFileDialog>
#include <QLineEdit>
#include <QProgressBar>
#include <QUrl>

#include "app/hosts/download.h"
#include "app/widgets/formatting.h"
#include "app/window/run_list.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/window/main_window.h"

namespace reins::ui {
namespace {

struct DownloadSubject {
    QString title;
    QString explanation;
    QString folder_name;
    QStringList arguments;
    bool is_model = false;
};

QString describe_download(const DownloadUpdate& progress, const QString& host, bool is_model) {
    QString amount = QString("%1 of %2")
                         .arg(app::format_size(progress.done_bytes), app::format_size(progress.total_bytes));
    if (progress.state == DownloadState::Copying) return amount;
    if (progress.state == DownloadState::Reconnecting)
        return QString("The link to %1 dropped. Reconnecting…%2")
            .arg(host, progress.total_bytes > 0 ? " " + amount + " are here." : "");
    return QString(is_model ? "Exporting the model on %1…" : "Listing the files on %1…").arg(host);
}

// Closing it keeps what has arrived for a later attempt. Only its Cancel button deletes that.
class DownloadDialog : public QDialog {
public:
    DownloadDialog(QWidget* parent, const app::Host& host, DownloadSubject subject)
        : QDialog(parent->window()),
          host_(host.name),
          subject_(std::move(subject)),
          download_(new app::HostDownload(host, subject_.arguments, this)) {
        setObjectName("download dialog");
        setWindowTitle("Download from " + host_);
        setAttribute(Qt::WA_DeleteOnClose);
        lay_out();
        connect(browse_, &QPushButton::clicked, this, [this] { browse(); });
        connect(cancel_, &QPushButton::clicked, this, [this] { cancel(); });
        connect(confirm_, &QPushButton::clicked, this, [this] { is_done() ? open_result() : start(); });
        connect(out_, &QLineEdit::textChanged, this, [this] { show_state(); });
        connect(download_, &app::HostDownload::progressed, this, [this] { show_state(); });
        connect(download_, &app::HostDownload::cancelled, this, &QDialog::reject);
        connect(download_, &app::HostDownload::failed, this, [this](const QString& message) {
            banner_->show_message(message);
            show_state();
            confirm_->setFocus();
        });
        connect(download_, &app::HostDownload::finished, this,
                [this](const QString& warnings) { show_result(warnings); });
        show_state();
    }

private:
    void lay_out() {
        out_->setObjectName("download folder");
        out_->setAccessibleName("Folder to create");
        out_->setPlaceholderText(subject_.is_model ? "A new folder" : "With this machine's runs");
        if (subject_.is_model) out_->setText(QDir::home().filePath(subject_.folder_name));
        browse_->setAutoDefault(false);
        bar_->setObjectName("download progress");
        bar_->setTextVisible(false);
        state_->setObjectName("download state");
        banner_->setObjectName("download banner");
        cancel_->setObjectName("cancel download");
        cancel_->setAutoDefault(false);
        confirm_->setObjectName("confirm download");
        confirm_->setDefault(true);

        QVBoxLayout* column = make_column(this, {kPageMargin, 16, kPageMargin, 16}, 10);
        column->setSizeConstraint(QLayout::SetFixedSize);
        column->addStrut(520);
        column->addWidget(make_paragraph(subject_.title, "strong"));
        column->addWidget(make_paragraph(subject_.explanation, "muted"));
        QHBoxLayout* where = make_row();
        where->addWidget(make_label("Save as"));
        where->addWidget(out_, 1);
        where->addWidget(browse_);
        column->addLayout(where);
        column->addWidget(bar_);
        column->addWidget(state_);
        column->addWidget(banner_);
        QHBoxLayout* buttons = make_row();
        buttons->addStretch();
        buttons->addWidget(cancel_);
        buttons->addWidget(confirm_);
        column->addLayout(buttons);
    }

    bool is_done() const { return download_->progress().state == DownloadState::Done; }

    void browse() {
        const QString folder = QFileDialog::getExistingDirectory(this, "Choose where the new folder goes");
        if (!folder.isEmpty()) out_->setText(QDir(folder).filePath(subject_.folder_name));
    }

    void start() {
        banner_->show_message({});
        cancel_->setFocus();
        download_->start(out_->text().trimmed());
    }

    void cancel() {
        if (is_done()) return accept();
        setEnabled(false);
        download_->cancel();
    }

    void show_state() {
        const DownloadUpdate& progress = download_->progress();
        const bool is_active = download_->is_running();
        const bool has_begun = !progress.partial.empty() && !is_done();
        out_->setReadOnly(is_active || is_done());
        browse_->setEnabled(!out_->isReadOnly());
        bar_->setVisible(is_active);
        state_->setVisible(is_active);
        constexpr int steps = 1000;
        bar_->setMaximum(progress.total_bytes > 0 ? steps : 0);
        bar_->setValue(
            static_cast<int>(steps * progress.done_bytes / std::max<int64_t>(1, progress.total_bytes)));
        if (!is_done()) state_->setText(describe_download(progress, host_, subject_.is_model));
        cancel_->setText(is_done() ? "Close" : has_begun && !is_active ? "Discard" : "Cancel");
        confirm_->setText(is_done()                 ? (subject_.is_model ? "Open folder" : "Open")
                          : has_begun && !is_active ? "Continue"
                                                    : "Download");
        confirm_->setEnabled(!is_active && (!subject_.is_model || !out_->text().trimmed().isEmpty()));
    }

    void show_result(const QString& warnings) {
        const DownloadUpdate& progress = download_->progress();
        out_->setText(app::qt(progress.out));
        QString message = QString("Downloaded and verified %1.").arg(app::format_size(progress.total_bytes));
        if (progress.is_live && !subject_.is_model)
            message +=
                QString(" The copy ends at step %1; the run continues on %2.").arg(progress.step).arg(host_);
        if (!warnings.isEmpty()) message += ' ' + QString(warnings).remove("warning: ");
        banner_->show_message(message, warnings.isEmpty() ? Banner::Level::Done : Banner::Level::Warning);
        setEnabled(true);
        show_state();
        confirm_->setFocus();
    }

    void open_result() {
        const QString folder = app::qt(download_->progress().out);
        MainWindow* main_window = nullptr;
        for (QObject* above = parent(); above != nullptr && main_window == nullptr; above = above->parent())
            main_window = qobject_cast<MainWindow*>(above);
        if (subject_.is_model || main_window == nullptr) {
            QDesktopServices::openUrl(QUrl::fromLocalFile(folder));
        } else {
            main_window->open(folder);
        }
        accept();
    }

    QString host_;
    DownloadSubject subject_;
    app::HostDownload* download_;
    QLineEdit* out_ = new QLineEdit;
    QPushButton* browse_ = make_button("Browse…");
    QProgressBar* bar_ = new QProgressBar;
    QLabel* state_ = make_paragraph({}, "note");
    Banner* banner_ = new Banner;
    QPushButton* cancel_ = make_button({});
    QPushButton* confirm_ = make_button({}, "primary");
};

}  // namespace

void download_run(QWidget* parent, const app::RunAddress& run) {
    const QString name = run.folder.section('/', -1);
    (new DownloadDialog(
         parent, run.host,
         {"Download the run " + app::one_line(name),
          "Its curves, samples and checkpoints are copied to this machine. If the link drops, the "
          "download continues where it stopped.",
          name,
          {"--", run.folder}}))
        ->show();
}

void download_model(QWidget* parent, const app::RunAddress& run, int step, bool merge) {
    const QString name = run.folder.section('/', -1);
    const QString at_step = QString::number(step);
    (new DownloadDialog(
         parent, run.host,
         {QString("Download the model of %1 at step %2").arg(app::one_line(name), at_step),
          "It is exported on the host and copied to this machine. If the link drops, the download "
          "continues where it stopped.",
          name + "-step-" + at_step,
          {merge ? "--merge" : "--adapter-only", "--", run.folder + '@' + at_step},
          true}))
        ->show();
}

}  // namespace reins::ui
