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

constexpr int kSheetMargin = 20;
constexpr int kSheetLine = 22;
constexpr int kMostSheetWaits = 100;

QString sheet_note(const app::CurveView& view) {
    constexpr std::array units = {"By step", "By time in training", "By tokens"};
    const QString unit = units.at(static_cast<size_t>(view.unit()));
    if (view.smoothing() == 0) return unit + ". Not smoothed.";
    return unit + QString(". Strong lines are moving averages of weight %1, and faint ones are raw.")
                      .arg(view.smoothing(), 0, 'g', 3);
}

}  // namespace

PlotExport::PlotExport(const app::CurveView& view, const QList<PlotCard*>& cards, QList<Mark> keys,
                       app::CsvWriter csv, QString file, QObject* parent)
    : QObject(parent),
      view_(view),
      cards_(cards),
      keys_(std::move(keys)),
      csv_(std::move(csv)),
      file_(std::move(file)) {
    next_.setSingleShot(true);
    connect(&next_, &QTimer::timeout, this, &PlotExport::go_on);
    next_.start(0);
}

PlotExport::~PlotExport() = default;

void PlotExport::hand_over(QObject* owner) {
    setParent(owner);
    waits_ = kMostSheetWaits;
    while (next_.isActive()) go_on();
}

void PlotExport::go_on() {
    next_.stop();
    if (painter_) return draw_next();
    start();
}

void PlotExport::start() {
    const QString ending = QFileInfo(file_).suffix().toLower();
    if (ending == "csv") return save(csv_);
    if (ending != "png" && ending != "pdf") return finish("Its name must end in .png, .pdf or .csv.");
    if (cards_.isEmpty()) return finish("The run has no plot yet.");
    lay_out(ending == "pdf");
    painter_ = std::make_unique<QCPPainter>();
    if (ending == "pdf") {
        // At the screen's resolution, so that texts take the room that they were measured for.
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
        if (image_.isNull()) return finish("There are too many plots for one picture. Choose PDF.");
        image_.setDevicePixelRatio(scale);
        painter_->begin(&image_);
    }
    draw_next();
}

void PlotExport::lay_out(bool in_pages) {
    const auto count = static_cast<int>(cards_.size());
    cell_ = count == 1 ? QSize(720, 420) : QSize(420, 260);
    columns_ = std::min(count, in_pages ? 3 : std::max(3, static_cast<int>(std::sqrt(count / 2))));
    each_page_ = in_pages ? std::min(count, 9) : count;
    const int width = columns_ * cell_.width() + 2 * kSheetMargin;

    QSet<std::pair<int, qsizetype>> listed;
    for (const PlotCard* card : std::as_const(cards_)) {
        for (const app::Line& line : card->canvas().lines()) {
            const bool needs_name = line.kind != app::Line::Kind::ShownRun || view_.is_overlaid();
            const std::pair identity(static_cast<int>(line.kind), line.place);
            if (!needs_name || listed.contains(identity)) continue;
            listed << identity;
            legend_.push_back({app::one_line(line.name.left(60)), line_style(line, view_), {}, {}});
        }
    }
    for (const Mark& key : std::as_const(keys_)) legend_.push_back({key.word, std::nullopt, key, {}});
    const QFontMetrics metrics(scaled_font(0.92));
    QPoint place(kSheetMargin, kSheetMargin + 2 * kSheetLine + 4);
    for (Entry& entry : legend_) {
        const int room = metrics.horizontalAdvance(entry.name) + 44;
        if (place.x() + room > width && place.x() > kSheetMargin)
            place = {kSheetMargin, place.y() + kSheetLine};
        entry.place = place;
        place.rx() += room;
    }
    heading_height_ = place.y() + kSheetLine + 8;
    page_ = {width, heading_height_ + (each_page_ + columns_ - 1) / columns_ * cell_.height() + kSheetMargin};
}

void PlotExport::draw_heading() {
    QPainter& painter = *painter_;
    const auto write = [&](QPoint place, const QString& text, const QColor& ink) {
        painter.setPen(ink);
        painter.drawText(QRect(place, QSize(page_.width(), kSheetLine)),
                         Qt::AlignVCenter | Qt::TextSingleLine, text);
    };
    painter.fillRect(QRect(QPoint(), page_ + QSize(1, 1)), colors().surface);
    painter.setFont(scaled_font(1.3, QFont::DemiBold));
    write({kSheetMargin, kSheetMargin}, app::one_line(view_.run().name()), colors().text);
    painter.setFont(scaled_font(0.92));
    write({kSheetMargin, kSheetMargin + kSheetLine}, sheet_note(view_), colors().muted);
    for (const Entry& entry : legend_) {
        if (entry.style) {
            paint_swatch(painter, entry.place + QPoint(11, kSheetLine / 2), *entry.style);
        } else {
            paint_glyph(painter, QRectF(entry.place + QPoint(4, 0), QSize(14, kSheetLine)), entry.mark.glyph,
                        color(entry.mark.tone));
        }
        write(entry.place + QPoint(entry.style ? 28 : 23, 0), entry.name, colors().text);
    }
}

// One plot for each turn of the event loop.
void PlotExport::draw_next() {
    if (!cards_.at(drawn_)->canvas().fetch()) {
        if (++waits_ < kMostSheetWaits) return next_.start(50);
        lacks_figures_ = true;
    }
    const int place = drawn_ % each_page_;
    if (place == 0 && drawn_ > 0) pdf_->newPage();
    if (place == 0) draw_heading();
    const PlotCard& card = *cards_.at(drawn_);
    const Caption& caption = card.caption();
    painter_->save();
    const auto row = place / columns_;
    painter_->translate(kSheetMargin + place % columns_ * cell_.width(),
                        heading_height_ + row * cell_.height());
    painter_->setFont(scaled_font(1, QFont::DemiBold));
    painter_->setPen(colors().text);
    painter_->drawText(
        QRect(0, 0, cell_.width() - 16, kSheetLine), Qt::AlignVCenter | Qt::TextSingleLine,
        app::one_line(caption.title + (caption.unit.isEmpty() ? "" : " (" + caption.unit + ')')));
    painter_->translate(0, kSheetLine + 2);
    card.canvas().draw_for_export(*painter_, cell_ - QSize(16, kSheetLine + 16));
    painter_->restore();
    if (++drawn_ < cards_.size()) return next_.start(1);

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
                                                  : file.errorString() + ". Choose another place.";
        },
        [this](const QString& failure) { finish(failure); },
        [this](const QString& failure) { finish(failure); });
}

void PlotExport::finish(const QString& failure) {
    if (!failure.isEmpty()) {
        emit finished(file_ + " was not written. " + failure, Banner::Level::Error);
    } else if (lacks_figures_) {
        emit finished("Wrote " + file_ + ", but a plot was still loading. Export again to have it whole.",
                      Banner::Level::Warning);
    } else {
        emit finished("Wrote " + file_ + '.', Banner::Level::Done);
    }
    deleteLater();
}

}  // namespace reins::ui
