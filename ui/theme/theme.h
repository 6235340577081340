// The light and dark colour sets, and the choice between them.
#pragma once

#include <QColor>
#include <QFont>
#include <QObject>
#include <optional>

namespace reins::ui {

// Data is drawn in blue and orange, which stay distinct under every common kind of colour-blindness.
struct Colors {
    QColor window, sidebar, surface, border, text, muted, accent, on_accent, eval, good, warning, danger;
};

enum class ColorRole { Text, Muted, Accent, OnAccent, Eval, Good, Warning, Danger };

class Theme : public QObject {
    Q_OBJECT

public:
    enum class Mode { System, Light, Dark };

    // The first call styles the application.
    static Theme& instance();

    Mode mode() const { return mode_; }
    // Saved for the next start. REINS_THEME overrides the saved mode.
    void set_mode(Mode mode);
    const Colors& colors() const;

signals:
    void changed();

private:
    explicit Theme(QObject* parent);
    void query_desktop_theme();
    void apply();

    Mode mode_ = Mode::System;
    bool platform_is_dark_;
    bool desktop_is_dark_ = false;
    std::optional<bool> dark_;
};

const Colors& colors();
QColor role_color(ColorRole color_role);
// Returns an opaque mix: `fraction` of `top`, and the rest of `base`.
QColor blend(const QColor& top, const QColor& base, double fraction);
QFont scaled_font(double scale, QFont::Weight weight = QFont::Normal);
QFont fixed_font();

}  // namespace reins::ui
