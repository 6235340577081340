// Light and dark: the colours, and which set is in use.
#pragma once

#include <QColor>
#include <QFont>
#include <QObject>
#include <optional>

namespace reins::ui {

// Blue and orange carry the data, since every common kind of colour-blindness keeps them apart.
struct Colors {
    QColor window, sidebar, surface, border, text, muted, accent, on_accent, held_out, good, warning, danger;
};

enum class Tone { Text, Muted, Accent, OnAccent, HeldOut, Good, Warning, Danger };

class Theme : public QObject {
    Q_OBJECT

public:
    enum class Mode { System, Light, Dark };

    // The first call styles the application.
    static Theme& instance();

    Mode mode() const { return mode_; }
    // Remembered for the next start, where REINS_THEME still wins.
    void set_mode(Mode mode);
    const Colors& colors() const;

signals:
    void changed();

private:
    explicit Theme(QObject* parent);
    void ask_desktop();
    void apply();

    Mode mode_ = Mode::System;
    bool platform_is_dark_;
    bool desktop_is_dark_ = false;
    std::optional<bool> dark_;
};

const Colors& colors();
QColor color(Tone tone);
// `share` of `top` over `base`, opaque.
QColor blend(const QColor& top, const QColor& base, double share);
QFont scaled_font(double scale, QFont::Weight weight = QFont::Normal);
QFont fixed_font();

}  // namespace reins::ui
