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

QString batch_sentences(const ResolvedConfig& resolved) {
    // A refused value is replaced by its default, and sums from that would mislead.
    const bool sound = std::ranges::none_of(resolved.problems, [](const Problem& problem) {
        return problem.key.starts_with("batch") || problem.key == "steps" || problem.key == "devices.ranks";
    });
    return sound ? app::batch_in_words(typed_config(resolved.document)).replace('\n', ' ')
                 : "Fix the batch's settings to see how it is shared out.";
}

}  // namespace

// The words follow each key at once. The figures wait for the check, which knows what "auto" comes to.
QWidget* make_batch_card(const app::ConfigDraft& draft, const app::Preflight& preflight) {
    auto* card = new SideCard("Batch");
    auto* tiles = new QWidget;
    QHBoxLayout* row = make_row(tiles, {}, 6);
    QList<QLabel*> figures;
    for (const char* title : {"per step", "per rank", "per update", "accumulation"}) {
        figures << make_label({}, "heading");
        figures.back()->setObjectName(QString("batch ") + title);
        QVBoxLayout* tile = make_column(nullptr, {}, 0);
        tile->addWidget(figures.back());
        tile->addWidget(make_label(title, "note"));
        if (figures.size() > 1) row->addStretch();
        row->addLayout(tile);
    }
    card->body()->addWidget(tiles);
    QLabel* words = card->add_note({});
    words->setObjectName("batch in words");
    const auto show = [=, &draft, &preflight] {
        words->setText(batch_sentences(draft.resolved()));
        const std::optional<app::BatchFigures>& batch = preflight.report().batch;
        tiles->setVisible(batch.has_value());
        tiles->setEnabled(preflight.is_current());
        if (!batch) return;
        figures[0]->setText(QString::number(batch->per_step));
        figures[1]->setText(QString::number(batch->per_rank));
        figures[2]->setText(QString::number(batch->per_update));
        figures[3]->setText(batch->accumulation ? QString("× %1").arg(*batch->accumulation) : "–");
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
        const std::optional<app::DiskFigures>& disk = preflight.report().disk;
        card->setVisible(disk.has_value());
        card->setEnabled(preflight.is_current());
        if (!disk || !preflight.is_current()) return;
        card->clear();
        card->set_figure(app::size_in_words(disk->checkpoints + disk->samples));
        card->add_fact("Checkpoints", app::size_in_words(disk->checkpoints));
        card->add_fact("Samples", app::size_in_words(disk->samples));
        if (disk->free) card->add_fact("Free", app::size_in_words(*disk->free));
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
        card->set_figure(app::counted(draft.sweep_size(), "run"));
        for (const auto& [key, values] : draft.sweep().items())
            card->add_note(app::qt(key) + ": " + app::one_line(app::sweep_text(values)), "");
        card->add_note("The figures here are those of the first run. Queue checks them all.");
    });
    return card;
}

}  // namespace reins::ui
