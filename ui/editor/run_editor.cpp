#include "ui/editor/run_editor.h"

#include <QFileDialog>
#include <QMenu>

#include "app/background.h"
#include "app/config_draft.h"
#include "app/draft_call.h"
#include "app/preflight.h"
#include "app/wording.h"
#include "ui/editor/preflight_panel.h"
#include "ui/editor/settings_form.h"
#include "ui/parts/banner.h"
#include "ui/parts/basics.h"
#include "ui/parts/text_line.h"
#include "ui/theme/glyph.h"

namespace reins::ui {

RunEditor::RunEditor()
    : draft_(new app::ConfigDraft(this)),
      preflight_(new app::Preflight(*draft_, this)),
      form_(new SettingsForm(*draft_)),
      banner_(Banner::dismissable()),
      origin_(new TextLine),
      start_(make_button("Start", "primary")) {
    banner_->setObjectName("editor banner");
    QVBoxLayout* column = make_column(this, {kPageMargin, 14, kPageMargin, 0}, 14);
    column->addLayout(make_header());
    column->addWidget(banner_);
    QHBoxLayout* body = make_row(nullptr, {}, 4);
    column->addLayout(body, 1);
    body->addWidget(form_, 1);
    body->addWidget(new PreflightPanel(*draft_, *preflight_, *form_));
    connect(draft_, &app::ConfigDraft::changed, this, [this] {
        banner_->say({});
        unsaved_ = true;
    });
    connect(preflight_, &app::Preflight::changed, this,
            [this] { form_->show_problems(preflight_->problems()); });
}

QLayout* RunEditor::make_header() {
    origin_->set_text("Fill in what is required, or begin from a preset.");
    QPushButton* open = make_button("Open…");
    QPushButton* save = make_button("Save…");
    start_->setObjectName("start");
    start_->setIcon(glyph_icon(Glyph::Play, Tone::OnAccent));
    start_->setToolTip("Ctrl+Enter");
    connect(open, &QPushButton::clicked, this, &RunEditor::ask_to_open);
    connect(save, &QPushButton::clicked, this, &RunEditor::ask_to_save);
    connect(start_, &QPushButton::clicked, this, &RunEditor::start);

    QHBoxLayout* row = make_row();
    row->addWidget(make_label("New run", "title"));
    row->addSpacing(6);
    row->addWidget(origin_, 1);
    for (QPushButton* button : {make_preset_button(), open, save, start_}) row->addWidget(button);
    return row;
}

QPushButton* RunEditor::make_preset_button() {
    QPushButton* button = make_button("Presets");
    button->setIcon(glyph_icon(Glyph::Down, Tone::Muted));
    auto* menu = new QMenu(button);
    button->setMenu(menu);
    app::in_background(
        this, presets,
        [this, menu](const std::vector<Preset>& all) {
            for (const Preset& preset : all) {
                menu->addAction(app::qt(preset.name + ": " + preset.title), this,
                                [this, name = app::qt(preset.name)] { open(name); });
            }
        },
        [button](const QString&) { button->setEnabled(false); });
    return button;
}

void RunEditor::open(const QString& file_or_preset, const QString& complaint) {
    app::in_background(
        this, [name = file_or_preset.toStdString()] { return load_config(name); },
        [this, file_or_preset, complaint, opening = ++openings_](Json document) {
            if (opening != openings_) return;
            begin(std::move(document), "from " + file_or_preset.section('/', -2));
            banner_->say(complaint);
            emit opened();
        },
        [this](const QString& message) { banner_->say(message); });
}

void RunEditor::begin(Json document, const QString& origin) {
    ++openings_;
    draft_->replace(std::move(document));
    file_.clear();
    unsaved_ = false;
    origin_->set_text(origin);
}

void RunEditor::save(const QString& file) {
    app::in_background(
        this,
        [document = draft_->document(), file] {
            app::save_config(document, file.toStdString());
            return file;
        },
        [this](const QString& written) {
            file_ = written;
            unsaved_ = false;
            origin_->set_text("saved as " + written.section('/', -2));
            banner_->say({});
            emit saved();
        },
        [this](const QString& message) { banner_->say(message + ". Choose another place."); });
}

void RunEditor::ask_to_open() {
    const QString file = QFileDialog::getOpenFileName(this, "Open a configuration", file_,
                                                      "Configurations (*.json *.yaml *.yml);;All files (*)");
    if (!file.isEmpty()) open(file);
}

void RunEditor::ask_to_save() {
    const QString offered =
        file_.isEmpty() ? app::qt(draft_->resolved().document.at("name")) + ".json" : file_;
    QFileDialog dialog(this, "Save the configuration", offered, "JSON (*.json)");
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix("json");
    if (dialog.exec() == QDialog::Accepted) save(dialog.selectedFiles().front());
}

void RunEditor::start() {
    if (!start_->isEnabled()) return;
    for (const Problem& problem : draft_->resolved().problems) {
        if (problem.level != Problem::Level::Error) continue;
        banner_->say("The run was not started. " + app::qt(describe(problem)));
        return form_->reveal(problem.key);
    }
    banner_->say({});
    start_->setEnabled(false);
    start_->setText("Starting…");
    app::call_with_document(this, "train", draft_->document(), "--detach",
                            [this](const app::BackendReply& reply) {
                                start_->setEnabled(true);
                                start_->setText("Start");
                                if (reply.status == 0) {
                                    unsaved_ = false;  // the run has it
                                    return emit started(reply.output.section('\n', -1));
                                }
                                banner_->say("The run was not started. " + reply.errors);
                                preflight_->restart();
                            });
}

}  // namespace reins::ui
