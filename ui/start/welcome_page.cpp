#include "ui/start/welcome_page.h"

#include <QGridLayout>
#include <QScrollArea>

#include "app/backend/background.h"
#include "app/widgets/formatting.h"
#include "schema/config/config_file.h"
#include "ui/theme/icon.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {
namespace {

constexpr int kPresetColumns = 3;

}  // namespace

WelcomePage::WelcomePage() {
    auto* failure = new Banner;
    auto* cards = new QGridLayout;
    cards->setSpacing(kGap);
    for (int i = 0; i < kPresetColumns; ++i) cards->setColumnStretch(i, 1);

    auto* body = new QWidget;
    body->setMaximumWidth(1120);
    QVBoxLayout* column = make_column(body, {}, 8);
    column->addStretch(2);
    QPushButton* form = make_button("A run of your own");
    form->setIcon(make_icon(Icon::Plus));
    form->setToolTip("Use your own model and data. The form checks them as you type.");
    connect(form, &QPushButton::clicked, this, &WelcomePage::form_requested);
    QVBoxLayout* titles = make_column(nullptr, {}, 2);
    titles->addWidget(make_label("Train a language model", "hero"));
    titles->addWidget(make_paragraph(
        "Start a preset and watch it learn. Runs keep training when you close this window.", "muted"));
    QHBoxLayout* heading = make_row();
    heading->addLayout(titles, 1);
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
    QScrollArea* scroll_area = make_scroll_area(page);
    make_column(this)->addWidget(scroll_area);

    const auto show_cards = [this, cards, column, scroll_area](const std::vector<Preset>& all) {
        const auto add = [cards](QWidget* card) {
            cards->addWidget(card, cards->count() / kPresetColumns, cards->count() % kPresetColumns);
        };
        for (const Preset& preset : all) add(make_card(preset));

        chain_tab_order(column, scroll_area);
    };
    app::in_background(this, presets, show_cards, [failure, show_cards](const QString& message) {
        failure->show_message("The presets cannot be read. " + message);
        show_cards({});
    });
}

QWidget* WelcomePage::make_card(const Preset& preset) {
    const QString name = app::qt(preset.name);
    QPushButton* start = make_button("Start", "primary");
    start->setObjectName("start " + name);
    start->setAccessibleName("Start " + name);
    start->setIcon(make_icon(Icon::Play, ColorRole::OnAccent));
    QPushButton* edit = make_button("Edit first");
    edit->setAccessibleName("Edit " + name);
    connect(start, &QPushButton::clicked, this, [this, name] { emit start_requested(name); });
    connect(edit, &QPushButton::clicked, this, [this, name] { emit edit_requested(name); });
    QHBoxLayout* buttons = make_row();
    buttons->addWidget(start);
    buttons->addWidget(edit);
    buttons->addStretch();
    buttons->addWidget(make_label(name, "note"));

    QFrame* card = make_frame("card");
    QVBoxLayout* column = make_column(card, {16, 12, 16, 14}, 4);
    column->addWidget(make_paragraph(app::qt(preset.title), "heading"));
    QLabel* summary = make_paragraph(app::qt(preset.teaches));
    summary->setAlignment(Qt::AlignTop);
    column->addWidget(summary, 1);
    column->addWidget(make_paragraph(app::qt(preset.downloads), "note"));
    column->addSpacing(4);
    column->addLayout(buttons);
    return card;
}

}  // namespace reins::ui
