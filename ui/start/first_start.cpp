#include "ui/start/first_start.h"

#include <QGridLayout>
#include <QScrollArea>

#include "app/background.h"
#include "app/wording.h"
#include "contract/config_file.h"
#include "ui/parts/banner.h"
#include "ui/parts/basics.h"
#include "ui/parts/tab_order.h"
#include "ui/theme/glyph.h"

namespace reins::ui {

FirstStart::FirstStart() {
    auto* failure = new Banner;
    auto* cards = new QGridLayout;
    cards->setSpacing(16);
    cards->setColumnStretch(0, 1);
    cards->setColumnStretch(1, 1);
    QPushButton* form = make_button("Set up a run of your own", "quiet");
    connect(form, &QPushButton::clicked, this, &FirstStart::form_wanted);

    auto* body = new QWidget;
    body->setMaximumWidth(780);
    QVBoxLayout* column = make_column(body, {}, 8);
    column->addStretch(2);
    column->addWidget(make_label("Train a model from a reward", "hero"));
    column->addWidget(make_paragraph(
        "Start a preset and watch it learn. A run goes on when you close this window.", "muted"));
    column->addSpacing(16);
    column->addWidget(failure);
    column->addLayout(cards);
    column->addSpacing(8);
    column->addWidget(form, 0, Qt::AlignLeft);
    column->addStretch(3);
    auto* page = new QWidget;
    QHBoxLayout* centred = make_row(page, {32, 24, 32, 24});
    centred->addStretch();
    centred->addWidget(body, 1);
    centred->addStretch();
    QScrollArea* scroller = make_scroller(page);
    make_column(this)->addWidget(scroller);

    app::in_background(
        this, presets,
        [this, cards, column, scroller](const std::vector<Preset>& all) {
            for (const Preset& preset : all) {
                const int place = cards->count();
                cards->addWidget(make_card(preset), place / 2, place % 2);
            }
            chain_tab_order(column, scroller);
        },
        [failure](const QString& message) { failure->say("The presets cannot be read. " + message); });
}

QWidget* FirstStart::make_card(const Preset& preset) {
    const QString name = app::qt(preset.name);
    QPushButton* start = make_button("Start", "primary");
    start->setObjectName("start " + name);
    start->setAccessibleName("Start " + name);
    start->setIcon(glyph_icon(Glyph::Play, Tone::OnAccent));
    QPushButton* edit = make_button("Edit first");
    edit->setAccessibleName("Edit " + name);
    connect(start, &QPushButton::clicked, this, [this, name] { emit start_wanted(name); });
    connect(edit, &QPushButton::clicked, this, [this, name] { emit edit_wanted(name); });
    QHBoxLayout* buttons = make_row();
    buttons->addWidget(start);
    buttons->addWidget(edit);
    buttons->addStretch();
    buttons->addWidget(make_label(name, "note"));

    QFrame* card = make_frame("card");
    QVBoxLayout* column = make_column(card, {20, 18, 20, 18}, 8);
    column->addWidget(make_paragraph(app::qt(preset.title), "heading"));
    QLabel* teaches = make_paragraph(app::qt(preset.teaches));
    teaches->setAlignment(Qt::AlignTop);
    column->addWidget(teaches, 1);
    column->addWidget(make_paragraph(app::qt(preset.downloads), "note"));
    column->addSpacing(8);
    column->addLayout(buttons);
    return card;
}

}  // namespace reins::ui
