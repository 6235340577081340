#include "ui/start/welcome_page.h"

#include <QScrollArea>

#include "app/backend/backend_call.h"
#include "app/start/first_start.h"
#include "app/widgets/formatting.h"
#include "ui/start/manual_window.h"
#include "ui/start/preset_card.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

WelcomePage::WelcomePage()
    : gpus_(make_paragraph("Looking for GPUs…", "strong")), hardware_(make_paragraph({}, "note")) {
    QPushButton* help = make_button("Open the manual", "quiet");
    help->setObjectName("help");
    help->setToolTip("F1");
    connect(help, &QPushButton::clicked, this, [this] { show_manual(window()); });
    QVBoxLayout* titles = make_column(nullptr, {}, 2);
    titles->addWidget(make_label("Train a language model", "hero"));
    titles->addWidget(make_paragraph("Runs keep training when you close this window.", "muted"));
    QHBoxLayout* heading = make_row();
    heading->addLayout(titles, 1);
    heading->addWidget(help, 0, Qt::AlignBottom);

    auto* presets = new PresetCard;
    connect(presets, &PresetCard::start_requested, this, &WelcomePage::start_requested);
    connect(presets, &PresetCard::edit_requested, this, &WelcomePage::edit_requested);
    QVBoxLayout* side = make_column(nullptr);
    side->addWidget(
        make_way_in("Use my model and data",
                    "Choose an algorithm, a model, your data and a reward. Reins checks them as you type.",
                    "Fill in the short form", "own run", &WelcomePage::form_requested),
        1);
    side->addWidget(
        make_way_in("Import a script",
                    "Convert a TRL, trlX or Accelerate job. Reins reads the script without running it.",
                    "Choose its files…", "import script", &WelcomePage::import_requested),
        1);
    side->addWidget(make_hardware_card(), 1);
    QHBoxLayout* ways = make_row(nullptr, {}, kGap);
    ways->addWidget(presets, 2);
    ways->addLayout(side, 1);

    auto* body = new QWidget;
    body->setMaximumWidth(1040);
    QVBoxLayout* column = make_column(body, {}, 14);
    column->addStretch(2);
    column->addLayout(heading);
    column->addLayout(ways);
    column->addStretch(3);
    auto* page = new QWidget;
    QHBoxLayout* centred = make_row(page, {28, 16, 28, 16}, 0);
    centred->addStretch();
    centred->addWidget(body, 1);
    centred->addStretch();
    make_column(this)->addWidget(make_scroll_area(page));
    chain_tab_order(ways, help);
}

QWidget* WelcomePage::make_way_in(const QString& title, const QString& text, const QString& action,
                                  const char* name, void (WelcomePage::*requested)()) {
    QPushButton* button = make_button(action);
    button->setObjectName(name);
    connect(button, &QPushButton::clicked, this, requested);
    QFrame* card = make_frame("card");
    QVBoxLayout* column = make_column(card, {18, 14, 18, 16}, 6);
    column->addWidget(make_label(title, "heading"));
    column->addWidget(make_paragraph(text));
    column->addStretch();
    column->addWidget(button, 0, Qt::AlignLeft);
    return card;
}

QWidget* WelcomePage::make_hardware_card() {
    gpus_->setObjectName("found gpus");
    hardware_->setObjectName("found hardware");
    QFrame* card = make_frame("outline");
    QVBoxLayout* column = make_column(card, {18, 14, 18, 14}, 3);
    column->addWidget(make_label("This machine", "muted"));
    column->addWidget(gpus_);
    column->addWidget(hardware_);
    column->addStretch();
    return card;
}

void WelcomePage::showEvent(QShowEvent* /*event*/) {
    new app::BackendCall(this, {"devices", "--json"}, [this](const app::BackendReply& reply) {
        const QString other_host = "To train on another machine, choose File ▸ Hosts.";
        const auto devices = reply.read<DevicesReply>();
        if (!devices) {
            gpus_->setText("The hardware cannot be listed");
            return hardware_->setText(app::abbreviated(reply.why_unreadable()) + '\n' + other_host);
        }
        gpus_->setText(app::describe_gpus(*devices));
        gpus_->setToolTip(devices->why_no_gpus ? plain_tooltip(app::qt(*devices->why_no_gpus)) : QString());
        const QString cpu =
            QString("%1, %2 of memory free.")
                .arg(app::counted(devices->cores, "CPU core"), app::format_size(devices->free_bytes));
        hardware_->setText(devices->gpus.empty() ? cpu + " The presets run on the CPU. " + other_host : cpu);
    });
}

}  // namespace reins::ui
