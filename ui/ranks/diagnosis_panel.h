// The details of the banner's diagnosis: its full text if it is long, the stack trace and the log's tail.
#pragma once

#include <QWidget>

class QLabel;
class QPlainTextEdit;

namespace reins {
struct Diagnosis;
}

namespace reins::ui {

// Hidden while there are no details.
class DiagnosisPanel : public QWidget {
public:
    DiagnosisPanel();

    void show_diagnosis(const Diagnosis& diagnosis);

private:
    struct Section {
        QWidget* box;
        QLabel* title;
        QPlainTextEdit* view;
        QString text;
    };

    static Section make_section(const QString& name, int max_lines);
    static void fill(Section& section, const QString& title, const QString& text, bool from_end);

    Section full_text_;
    Section stack_;
    Section log_;
};

}  // namespace reins::ui
