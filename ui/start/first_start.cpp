#include "ui/start/first_start.h"

#include <QGridLayout>
#include <QScrollArea>

#include "app/backend/background.h"
#include "app/widgets/formatting.h"
#include "schema/config/config_file.h"
#include "ui/theme/glyph.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {
namespace {

constexpr int kPresetColumns = 3;

}  // namespace

FirstStart::FirstStart() {
    auto* failure = new Banner;
    auto* cards = new QGridLayout;
    cards->setSpacing(kGap);
    for (int i = 0; i < kPresetColumns; ++i) cards->setColumnStretch(i, 1);

    auto* body = new QWidget;
    body->setMaximumWidth(1120);
    QVBoxLayout* column = make_column(body, {}, 8);
    column->addStretch(2);
    QPushButton* form = make_button("A run of your own");
    form->setIcon(glyph_icon(Glyph::Plus));
    form->setToolTip("Bring a model and data. The form checks them as you type.");
    connect(form, &QPushButton::clicked, this, &FirstStart::form_wanted);
    QVBoxLayout* words = make_column(nullptr, {}, 2);
    words->addWidget(make_label("Train a language model", "hero"));
    words->addWidget(make_paragraph(
        "Start a preset and watch it learn. A run goes on when you close this window.", "muted"));
    QHBoxLayout* heading = make_row();
    heading->addLayout(words, 1);
    heading->addWidget(form);
    column->addLayout(heading);
    column->addSpacing(4);
    column->addWidget(failure);
    column->addLayout(cards);
    column->addStretch(3);
    auto* page = new QWidget;
    QHBoxLayout* centred = make_row(page, {28, 16, 28, 16}, 0);
    centred->addStretch();
    centred->addWidget(body, 1);
    centred->addStretch();
    QScrollArea* scroller = make_scroller(page);
    make_column(this)->addWidget(scroller);

    const auto show_cards = [this, cards, column, scroller](const std::vector<Preset>& all) {
        const auto add = [cards](QWidget* card) {
            cards->addWidget(card, cards->count() / kPresetColumns, cards->count() % kPresetColumns);
        };
        for (const Preset& preset : all) add(make_card(preset));

        chain_tab_order(column, scroller);
    };
    app::in_background(this, presets, show_cards, [failure, show_cards](const QString& message) {
        failure->say("The presets cannot be read. " + message);
        show_cards({});
    });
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
    QVBoxLayout* column = make_column(card, {16, 12, 16, 14}, 4);
    column->addWidget(make_paragraph(app::qt(preset.title), "heading"));
    QLabel* teaches = make_paragraph(app::qt(preset.teaches));
    teaches->setAlignment(Qt::AlignTop);
    column->addWidget(teaches, 1);
    column->addWidget(make_paragraph(app::qt(preset.downloads), "note"));
    column->addSpacing(4);
    column->addLayout(buttons);
    return card;
}

}  // namespace reins::ui
