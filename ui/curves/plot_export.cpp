#include "ui/curves/plot_export.h"

#include <QFileInfo>
#include <QPdfWriter>
#include <QSaveFile>
#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "app/backend/background.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/curves/plot_canvas.h"
#include "ui/curves/plot_card.h"

namespace reins::ui {
namespace {

constexpr int kExportMargin = 20;
constexpr int kExportLineHeight = 22;
constexpr int kMaxExportWaits = 100;

QString export_subtitle(const app::CurveView& view) {
    constexpr std::array units = {"By step", "By time in training", "By tokens"};
    const QString unit = units.at(static_cast<size_t>(view.unit()));
    if (view.smoothing() == 0) return unit + ". Not smoothed.";
    return unit + QString(". Bold lines are moving averages with weight %1, and faint lines are raw values.")
                      .arg(view.smoothing(), 0, 'g', 3);
}

}  // namespace

PlotExport::PlotExport(const app::CurveView& view, const QList<PlotCard*>& cards, QList<Badge> markers,
                       app::CsvWriter csv, QString file, QObject* parent)
    : QObject(parent),
      view_(view),
      cards_(cards),
      markers_(std::move(markers)),
      csv_(std::move(csv)),
      file_(std::move(file)) {
    timer_.setSingleShot(true);
    connect(&timer_, &QTimer::timeout, this, &PlotExport::advance);
    timer_.start(0);
}

PlotExport::~PlotExport() = default;

void PlotExport::detach_to(QObject* owner) {
    setParent(owner);
    waits_ = kMaxExportWaits;
    while (timer_.isActive()) advance();
}

void PlotExport::advance() {
    timer_.stop();
    if (painter_) return draw_next();
    start();
}

void PlotExport::start() {
    const QString suffix = QFileInfo(file_).suffix().toLower();
    if (suffix == "csv") return save(csv_);
    if (suffix != "png" && suffix != "pdf") return finish("The file name must end in .png, .pdf or .csv.");
    if (cards_.isEmpty()) return finish("The run has no plot yet.");
    lay_out(suffix == "pdf");
    painter_ = std::make_unique<QCPPainter>();
    if (suffix == "pdf") {
        // Use the screen's resolution, so that text has the size at which it was measured.
        const int dots_per_inch = cards_.front()->logicalDpiY();
        pdf_bytes_.open(QIODevice::WriteOnly);
        pdf_ = std::make_unique<QPdfWriter>(&pdf_bytes_);
        pdf_->setTitle(view_.run().name());
        pdf_->setCreator("Reins");
        pdf_->setResolution(dots_per_inch);
        pdf_->setPageSize(
            QPageSize(QSizeF(page_) / dots_per_inch, QPageSize::Inch, {}, QPageSize::ExactMatch));
        pdf_->setPageMargins({});
        painter_->begin(pdf_.get());
        painter_->setMode(QCPPainter::pmVectorized);
        painter_->setMode(QCPPainter::pmNonCosmetic);
    } else {
        const int scale = cards_.size() <= 60 ? 2 : 1;
        image_ = QImage(page_ * scale, QImage::Format_RGB32);
        if (image_.isNull()) return finish("There are too many plots for one image. Choose PDF.");
        image_.setDevicePixelRatio(scale);
        painter_->begin(&image_);
    }
    draw_next();
}

void PlotExport::lay_out(bool paginated) {
    const auto count = static_cast<int>(cards_.size());
    cell_ = count == 1 ? QSize(720, 420) : QSize(420, 260);
    columns_ = std::min(count, paginated ? 3 : std::max(3, static_cast<int>(std::sqrt(count / 2))));
    plots_per_page_ = paginated ? std::min(count, 9) : count;
    const int width = columns_ * cell_.width() + 2 * kExportMargin;

    QSet<std::pair<int, qsizetype>> listed;
    for (const PlotCard* card : std::as_const(cards_)) {
        for (const app::Line& line : card->canvas().lines()) {
            const bool needs_name = line.kind != app::Line::Kind::ShownRun || view_.is_overlaid();
            const std::pair identity(static_cast<int>(line.kind), line.style_index);
            if (!needs_name || listed.contains(identity)) continue;
            listed << identity;
            legend_.push_back({app::one_line(line.name.left(60)), line_style(line, view_), {}, {}});
        }
    }
    for (const Badge& marker : std::as_const(markers_))
        legend_.push_back({marker.text, std::nullopt, marker, {}});
    const QFontMetrics metrics(scaled_font(0.92));
    QPoint position(kExportMargin, kExportMargin + 2 * kExportLineHeight + 4);
    for (Entry& entry : legend_) {
        const int entry_width = metrics.horizontalAdvance(entry.name) + 44;
        if (position.x() + entry_width > width && position.x() > kExportMargin)
            position = {kExportMargin, position.y() + kExportLineHeight};
        entry.position = position;
        position.rx() += entry_width;
    }
    heading_height_ = position.y() + kExportLineHeight + 8;
    page_ = {width,
             heading_height_ + (plots_per_page_ + columns_ - 1) / columns_ * cell_.height() + kExportMargin};
}

void PlotExport::draw_heading() {
    QPainter& painter = *painter_;
    const auto write = [&](QPoint position, const QString& text, const QColor& color) {
        painter.setPen(color);
        painter.drawText(QRect(position, QSize(page_.width(), kExportLineHeight)),
                         Qt::AlignVCenter | Qt::TextSingleLine, text);
    };
    painter.fillRect(QRect(QPoint(), page_ + QSize(1, 1)), colors().surface);
    painter.setFont(scaled_font(1.3, QFont::DemiBold));
    write({kExportMargin, kExportMargin}, app::one_line(view_.run().name()), colors().text);
    painter.setFont(scaled_font(0.92));
    write({kExportMargin, kExportMargin + kExportLineHeight}, export_subtitle(view_), colors().muted);
    for (const Entry& entry : legend_) {
        if (entry.style) {
            paint_swatch(painter, entry.position + QPoint(11, kExportLineHeight / 2), *entry.style);
        } else {
            paint_icon(painter, QRectF(entry.position + QPoint(4, 0), QSize(14, kExportLineHeight)),
                       entry.badge.icon, role_color(entry.badge.color_role));
        }
        write(entry.position + QPoint(entry.style ? 28 : 23, 0), entry.name, colors().text);
    }
}

// Draws one plot per event loop iteration.
void PlotExport::draw_next() {
    if (!cards_.at(drawn_)->canvas().fetch()) {
        if (++waits_ < kMaxExportWaits) return timer_.start(50);
        is_incomplete_ = true;
    }
    const int cell = drawn_ % plots_per_page_;
    if (cell == 0 && drawn_ > 0) pdf_->newPage();
    if (cell == 0) draw_heading();
    const PlotCard& card = *cards_.at(drawn_);
    const Caption& caption = card.caption();
    painter_->save();
    const auto row = cell / columns_;
    painter_->translate(kExportMargin + cell % columns_ * cell_.width(),
                        heading_height_ + row * cell_.height());
    painter_->setFont(scaled_font(1, QFont::DemiBold));
    painter_->setPen(colors().text);
    painter_->drawText(
        QRect(0, 0, cell_.width() - 16, kExportLineHeight), Qt::AlignVCenter | Qt::TextSingleLine,
        app::one_line(caption.title + (caption.unit.isEmpty() ? "" : " (" + caption.unit + ')')));
    painter_->translate(0, kExportLineHeight + 2);
    card.canvas().draw_for_export(*painter_, cell_ - QSize(16, kExportLineHeight + 16));
    painter_->restore();
    if (++drawn_ < cards_.size()) return timer_.start(1);

    painter_->end();
    if (pdf_) return save([bytes = pdf_bytes_.data()](QIODevice& file) { file.write(bytes); });
    save([image = std::move(image_)](QIODevice& file) {
        if (!image.save(&file, "PNG")) throw std::runtime_error(file.errorString().toStdString());
    });
}

void PlotExport::save(std::function<void(QIODevice&)> write) {
    app::in_background(
        this,
        [name = file_, write = std::move(write)] {
            QSaveFile file(name);
            if (file.open(QIODevice::WriteOnly)) write(file);
            return file.isOpen() && file.commit() ? QString()
                                                  : file.errorString() + ". Choose another location.";
        },
        [this](const QString& failure) { finish(failure); },
        [this](const QString& failure) { finish(failure); });
}

void PlotExport::finish(const QString& failure) {
    if (!failure.isEmpty()) {
        emit finished(file_ + " was not written. " + failure, Banner::Level::Error);
    } else if (is_incomplete_) {
        emit finished("Wrote " + file_ + ", but a plot was still loading. Export again to include it.",
                      Banner::Level::Warning);
    } else {
        emit finished("Wrote " + file_ + '.', Banner::Level::Done);
    }
    deleteLater();
}

}  // namespace reins::ui
