// The window, with a small configuration open in the form.
#pragma once

#include <QAction>
#include <QLabel>
#include <QMenu>
#include <QPlainTextEdit>

#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "schema/config/config_file.h"
#include "tests/app/private_home.h"
#include "tests/ui/driven_window.h"
#include "ui/editor/run_editor.h"

namespace reins::test {

// While that run is live, a queued run has to wait.
inline void hold_every_core(const RunFolder& run) {
    Json holding = resolve_config(load_config("offline")).document;
    holding["devices"]["threads"] = 4096;
    write_file_atomically(run.config(), to_pretty(holding));
}

// The offline preset at its smallest, in the form.
class EditorWindow : public DrivenWindow {
public:
    explicit EditorWindow(const std::vector<std::string>& assignments = {}) {
        // The window's own opening must not come after ours.
        if (!QTest::qWaitFor([this] { return visible("start preset") || run() != nullptr; }, kTimeoutMs))
            QTest::qFail("The window showed nothing.", __FILE__, __LINE__);
        press(Qt::Key_N);
        Json config = load_config("offline");
        for (const char* small :
             {"steps=1", "batch.prompts=4", "batch.epochs=1", "generation.max_new_tokens=4",
              "devices.ranks=1", "devices.threads=1", "data.eval=null"})
            apply_assignment(config, small);
        for (const std::string& assignment : assignments) apply_assignment(config, assignment);
        editor().begin(config, "a test");
    }

    ui::RunEditor& editor() const { return *findChild<ui::RunEditor*>(); }
    QString given(const std::string& key) const {
        const Json* value = find_value(editor().draft().document(), key);
        return value != nullptr ? app::qt(value->dump()) : "absent";
    }
    QString label(const QString& name) const {
        return visible<QLabel>(name) ? visible<QLabel>(name)->text() : "";
    }
    QString box(const QString& name) const {
        return visible<QPlainTextEdit>(name) ? visible<QPlainTextEdit>(name)->toPlainText() : "";
    }
    bool is_ready() const { return badge_text("verdict") == "ready to start"; }
    static void press_in(QWidget* widget, Qt::Key key, Qt::KeyboardModifiers more = {}) {
        widget->setFocus();
        QTest::keyClick(widget, key, Qt::ControlModifier | more);
    }
};

inline std::string write_in(const PrivateHome& home, const QString& name, const std::string& text) {
    const fs::path file = home.path(name).toStdString();
    fs::create_directories(file.parent_path());
    write_file_atomically(file, text);
    return file;
}

inline QAction* action_named(const QMenu* menu, const QString& start) {
    for (QAction* action : menu->actions()) {
        if (action->text().startsWith(start)) return action;
    }
    return nullptr;
}

}  // namespace reins::test
