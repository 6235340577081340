#include "ui/curves/tickers.h"

#include <algorithm>
#include <cmath>

namespace reins::ui {
namespace {

QString tick_text(double tick) {
    const QString text = QString::number(tick, 'g', 6);
    return tick < 0 ? u'−' + text.mid(1) : text;
}

class RoundTicker : public QCPAxisTicker {
public:
    explicit RoundTicker(double min_step) : min_step_(min_step) {}

protected:
    double getTickStep(const QCPRange& range) override {
        double magnitude = 1;
        const double mantissa = getMantissa(range.size() / mTickCount, &magnitude);
        return step_ = std::max(min_step_, magnitude * pickClosest(mantissa, {1, 2, 5, 10}));
    }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/,
                         int /*precision*/) override {
        if (min_step_ < 1 || tick <= 0) return tick_text(tick);
        for (const auto& [size, letter] : {std::pair{1e9, "G"}, {1e6, "M"}, {1e3, "k"}}) {
            if (tick >= size && step_ >= std::max(size / 100, 1e3)) return tick_text(tick / size) + letter;
        }
        return QString::number(tick, 'f', 0);
    }

private:
    double min_step_;
    double step_ = 1;
};

class LogTicker : public QCPAxisTickerLog {
protected:
    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/,
                         int /*precision*/) override {
        return tick_text(tick);
    }
};

}  // namespace

QSharedPointer<QCPAxisTicker> round_ticker(double min_step) {
    return QSharedPointer<RoundTicker>::create(min_step);
}

QSharedPointer<QCPAxisTicker> log_ticker() {
    return QSharedPointer<LogTicker>::create();
}

QSharedPointer<QCPAxisTicker> x_ticker(app::XUnit unit, const QCPRange& range, int width) {
    if (unit != app::XUnit::Seconds) {
        QSharedPointer<QCPAxisTicker> ticker = round_ticker(1);
        const bool is_long = range.upper > 1e4 && range.size() < range.upper / 20;
        ticker->setTickCount(std::clamp(width / (is_long ? 110 : 66), 2, 8));
        return ticker;
    }
    auto ticker = QSharedPointer<QCPAxisTickerTime>::create();
    const int count = std::clamp(width / 96, 2, 6);
    ticker->setTickCount(count);
    ticker->setTimeFormat(QString(range.upper >= 3600 ? "%h:%m:%s" : "%m:%s") +
                          (range.size() < count ? ".%z" : ""));
    ticker->setFieldWidth(range.upper >= 3600 ? QCPAxisTickerTime::tuHours : QCPAxisTickerTime::tuMinutes, 1);
    return ticker;
}

}  // namespace reins::ui
