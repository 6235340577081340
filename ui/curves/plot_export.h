// Writes plots to a PNG, PDF or CSV file without blocking the window.
#pragma once

#include <QBuffer>
#include <QImage>
#include <QTimer>
#include <memory>
#include <vector>

#include "app/curves/curve_csv.h"
#include "ui/curves/line_style.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/state_badge.h"

class QCPPainter;
class QPdfWriter;

namespace reins::ui {

class PlotCard;

// Deletes itself when it has finished.
class PlotExport : public QObject {
    Q_OBJECT

public:
    // `markers` are the legend's markers. The file's suffix decides whether the cards are drawn or `csv` is
    // called.
    PlotExport(const app::CurveView& view, const QList<PlotCard*>& cards, QList<Badge> markers,
               app::CsvWriter csv, QString file, QObject* parent);
    ~PlotExport() override;

    // Reparents the job to `owner` and draws the remaining plots now, since the view and its cards are about
    // to be deleted.
    void detach_to(QObject* owner);

signals:
    void finished(const QString& message, reins::ui::Banner::Level level);

private:
    struct Entry {
        QString name;
        std::optional<LineStyle> style;  // if empty, `badge` is drawn instead
        Badge badge;
        QPoint position;
    };

    void advance();
    void start();
    void lay_out(bool paginated);
    void draw_heading();
    void draw_next();
    void save(std::function<void(QIODevice&)> write);
    void finish(const QString& failure);

    const app::CurveView& view_;
    QList<PlotCard*> cards_;
    QList<Badge> markers_;
    app::CsvWriter csv_;
    QString file_;
    std::vector<Entry> legend_;
    QSize cell_;
    QSize page_;
    int columns_ = 1;
    int plots_per_page_ = 1;
    int heading_height_ = 0;
    int drawn_ = 0;
    int waits_ = 0;
    bool is_incomplete_ = false;
    QTimer timer_;  // active while the view is still needed
    QImage image_;
    QBuffer pdf_bytes_;
    std::unique_ptr<QPdfWriter> pdf_;
    std::unique_ptr<QCPPainter> painter_;
};

}  // namespace reins::ui
