#include "ui/preflight/estimate_cards.h"

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/preflight/preflight.h"
#include "app/widgets/formatting.h"
#include "schema/config/config.h"
#include "ui/preflight/side_card.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

QString batch_description(const ResolvedConfig& resolved) {
    // An invalid value is replaced by its default, and sizes computed from that would mislead.
    const bool valid = std::ranges::none_of(resolved.problems, [](const Problem& problem) {
        return problem.key.starts_with("batch") || problem.key == "steps" || problem.key == "devices.ranks";
    });
    return valid ? app::describe_batch_sizes(typed_config(resolved.document)).replace('\n', ' ')
                 : "Fix the batch settings to see how the batch is split.";
}

}  // namespace

// The description updates on each keystroke. The numbers wait for the check, which resolves "auto".
QWidget* make_batch_card(const app::ConfigDraft& draft, const app::Preflight& preflight) {
    auto* card = new SideCard("Batch");
    auto* tiles = new QWidget;
    QHBoxLayout* row = make_row(tiles, {}, 6);
    QList<QLabel*> values;
    for (const char* title : {"per step", "per rank", "per update", "accumulation"}) {
        values << make_label({}, "heading");
        values.back()->setObjectName(QString("batch ") + title);
        QVBoxLayout* tile = make_column(nullptr, {}, 0);
        tile->addWidget(values.back());
        tile->addWidget(make_label(title, "note"));
        if (values.size() > 1) row->addStretch();
        row->addLayout(tile);
    }
    card->body()->addWidget(tiles);
    QLabel* description = card->add_note({});
    description->setObjectName("batch in words");
    const auto show = [=, &draft, &preflight] {
        description->setText(batch_description(draft.resolved()));
        const std::optional<BatchSummary>& batch = preflight.report().batch;
        tiles->setVisible(batch.has_value());
        tiles->setEnabled(preflight.is_current());
        if (!batch) return;
        values[0]->setText(QString::number(batch->samples_per_step));
        values[1]->setText(QString::number(batch->samples_per_rank));
        values[2]->setText(QString::number(batch->samples_per_update));
        values[3]->setText(batch->accumulation > 0 ? QString("× %1").arg(batch->accumulation) : "–");
    };
    QObject::connect(&preflight, &app::Preflight::changed, card, show);
    show();
    return card;
}

QWidget* make_disk_card(const app::Preflight& preflight) {
    auto* card = new SideCard("Disk");
    card->setObjectName("disk");
    card->hide();
    QObject::connect(&preflight, &app::Preflight::changed, card, [card, &preflight] {
        const std::optional<DiskEstimate>& disk = preflight.report().disk;
        card->setVisible(disk.has_value());
        card->setEnabled(preflight.is_current());
        if (!disk || !preflight.is_current()) return;
        card->clear();
        card->set_value(app::format_size(disk->checkpoints_bytes + disk->samples_bytes));
        card->add_value_row("Checkpoints", app::format_size(disk->checkpoints_bytes));
        card->add_value_row("Samples", app::format_size(disk->samples_bytes));
        if (disk->free_bytes) card->add_value_row("Free", app::format_size(*disk->free_bytes));
    });
    return card;
}

QWidget* make_sweep_card(const app::ConfigDraft& draft) {
    auto* card = new SideCard("Sweep");
    card->hide();
    QObject::connect(&draft, &app::ConfigDraft::changed, card, [card, &draft] {
        card->clear();
        card->setVisible(!draft.sweep().empty());
        if (draft.sweep().empty()) return;
        card->set_value(app::counted(draft.sweep_size(), "run"));
        for (const auto& [key, values] : draft.sweep().items())
            card->add_note(app::qt(key) + ": " + app::one_line(app::sweep_text(values)), "");
        card->add_note("These estimates are for the first run. Queue checks every run.");
    });
    return card;
}

}  // namespace reins::ui
