#include "ui/theme/theme.h"

#include <QApplication>
#include <QFontDatabase>
#include <QPalette>
#include <QProcess>
#include <QSettings>
#include <array>

#include "ui/theme/style.h"

namespace reins::ui {
namespace {

constexpr std::array kModeNames = {"system", "light", "dark"};

QPalette make_palette(const Colors& c) {
    QPalette palette(c.surface, c.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText,
                            QPalette::HighlightedText}) {
        palette.setColor(role, c.text);
        palette.setColor(QPalette::Disabled, role, blend(c.muted, c.window, 0.6));
    }
    palette.setColor(QPalette::Base, c.surface);
    palette.setColor(QPalette::ToolTipBase, c.surface);
    palette.setColor(QPalette::AlternateBase, blend(c.text, c.surface, 0.025));
    palette.setColor(QPalette::Highlight, blend(c.accent, c.surface, 0.25));
    palette.setColor(QPalette::PlaceholderText, c.muted);
    palette.setColor(QPalette::Link, c.accent);
    return palette;
}

}  // namespace

Theme& Theme::instance() {
    static auto* theme = new Theme(qApp);
    return *theme;
}

Theme::Theme(QObject* parent)
    : QObject(parent), platform_is_dark_(QApplication::palette().window().color().lightness() < 128) {
    const QString saved = QSettings("reins", "window").value("theme").toString();
    for (const QString& name : {saved, qEnvironmentVariable("REINS_THEME")}) {
        for (size_t i = 0; i < kModeNames.size(); ++i) {
            if (name == kModeNames.at(i)) mode_ = static_cast<Mode>(i);
        }
    }
    QApplication::setStyle(make_style());
    QFont font = QApplication::font();
    if (QFontDatabase::hasFamily("Inter")) font.setFamilies({"Inter", font.family()});
    font.setPointSizeF(std::max(font.pointSizeF(), 9.75));
    QApplication::setFont(font);
    apply();
    query_desktop_theme();
    // The user changes the desktop's setting in another window, so check again when this one is reactivated.
    connect(qApp, &QApplication::applicationStateChanged, this, [this](Qt::ApplicationState state) {
        if (state == Qt::ApplicationActive) query_desktop_theme();
    });
}

// Qt 6.4 does not read the desktop's dark setting, unless a platform theme put it in the palette.
void Theme::query_desktop_theme() {
    if (mode_ != Mode::System) return;
    auto* query = new QProcess(this);
    connect(query, &QProcess::errorOccurred, query, &QObject::deleteLater);
    connect(query, &QProcess::finished, this, [this, query] {
        desktop_is_dark_ = query->readAllStandardOutput().contains("prefer-dark");
        query->deleteLater();
        apply();
    });
    query->start("gsettings", {"get", "org.gnome.desktop.interface", "color-scheme"});
}

void Theme::set_mode(Mode mode) {
    mode_ = mode;
    QSettings("reins", "window").setValue("theme", kModeNames.at(static_cast<size_t>(mode)));
    apply();
    query_desktop_theme();
}

void Theme::apply() {
    const bool dark = mode_ == Mode::System ? platform_is_dark_ || desktop_is_dark_ : mode_ == Mode::Dark;
    if (std::exchange(dark_, dark) == dark) return;
    QApplication::setPalette(make_palette(colors()));
    qApp->setStyleSheet(style_sheet(colors(), QApplication::font().pointSizeF()));
    emit changed();
}

const Colors& Theme::colors() const {
    static const Colors light{.window = 0xf6f7f9,
                              .sidebar = 0xedeff3,
                              .surface = 0xffffff,
                              .border = 0xdce0e6,
                              .text = 0x1b1f27,
                              .muted = 0x5d6675,
                              .accent = 0x1766cf,
                              .on_accent = 0xffffff,
                              .eval = 0xc85a00,
                              .good = 0x00775c,
                              .warning = 0x8f5e00,
                              .danger = 0xbd2f2a};
    static const Colors dark{.window = 0x16181d,
                             .sidebar = 0x111317,
                             .surface = 0x1e2128,
                             .border = 0x30353f,
                             .text = 0xe6e9ef,
                             .muted = 0x9aa3b2,
                             .accent = 0x64a8ff,
                             .on_accent = 0x0b1524,
                             .eval = 0xf2a03d,
                             .good = 0x3fc9a2,
                             .warning = 0xe8bd4f,
                             .danger = 0xff8177};
    return dark_.value_or(false) ? dark : light;
}

const Colors& colors() {
    return Theme::instance().colors();
}

QColor role_color(ColorRole color_role) {
    const Colors& c = colors();
    const std::array role_colors = {c.text, c.muted, c.accent,  c.on_accent,
                                    c.eval, c.good,  c.warning, c.danger};
    return role_colors.at(static_cast<size_t>(color_role));
}

QColor blend(const QColor& top, const QColor& base, double fraction) {
    const auto mix = [fraction](int a, int b) { return qRound(a * fraction + b * (1 - fraction)); };
    return {mix(top.red(), base.red()), mix(top.green(), base.green()), mix(top.blue(), base.blue())};
}

QFont scaled_font(double scale, QFont::Weight weight) {
    QFont font = QApplication::font();
    font.setPointSizeF(font.pointSizeF() * scale);
    font.setWeight(weight);
    return font;
}

QFont fixed_font() {
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setPointSizeF(QApplication::font().pointSizeF() * 0.94);
    return font;
}

}  // namespace reins::ui
