// Writes plots to a PNG, PDF or CSV file, without holding up the window.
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
    // `keys` explain the marks. The file's ending decides between the cards' pictures and `csv`.
    PlotExport(const app::CurveView& view, const QList<PlotCard*>& cards, QList<Mark> keys,
               app::CsvWriter csv, QString file, QObject* parent);
    ~PlotExport() override;

    // Draws the rest at once, since the view and its cards are about to go.
    void hand_over(QObject* owner);

signals:
    void finished(const QString& in_words, reins::ui::Banner::Level level);

private:
    struct Entry {
        QString name;
        std::optional<LineStyle> style;  // else `mark`
        Mark mark;
        QPoint place;
    };

    void go_on();
    void start();
    void lay_out(bool in_pages);
    void draw_heading();
    void draw_next();
    void save(std::function<void(QIODevice&)> write);
    void finish(const QString& failure);

    const app::CurveView& view_;
    QList<PlotCard*> cards_;
    QList<Mark> keys_;
    app::CsvWriter csv_;
    QString file_;
    std::vector<Entry> legend_;
    QSize cell_;
    QSize page_;
    int columns_ = 1;
    int each_page_ = 1;
    int heading_height_ = 0;
    int drawn_ = 0;
    int waits_ = 0;
    bool lacks_figures_ = false;
    QTimer next_;  // runs while the view is still needed
    QImage image_;
    QBuffer pdf_bytes_;
    std::unique_ptr<QPdfWriter> pdf_;
    std::unique_ptr<QCPPainter> painter_;
};

}  // namespace reins::ui
