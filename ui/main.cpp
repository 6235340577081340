// reins-gui: parses the command line, then opens the main window.
#include <QApplication>
#include <QCommandLineParser>
#include <cstdio>

#include "app/window/notifications.h"
#include "ui/theme/theme.h"
#include "ui/window/main_window.h"

namespace {

struct Request {
    QString target;
    bool start = false;
};

[[noreturn]] void refuse(const QString& message) {
    std::fprintf(stderr, "reins-gui: %s\n", qUtf8Printable(message));
    std::exit(2);
}

// Uses its own QCoreApplication, so that --help and --version need no display.
Request read_command_line(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    QCommandLineParser parser;
    parser.setApplicationDescription("The Reins window. Runs keep training after it is closed.");
    const QCommandLineOption help({"h", "help"}, "Show this help.");
    const QCommandLineOption version("version", "Show the version.");
    const QCommandLineOption start(
        "start", "Start CONFIG and show it, or attach to the live run with the same name.", "CONFIG");
    parser.addOptions({help, version, start});
    parser.addPositionalArgument(
        "RUN|CONFIG",
        "A run to attach to, or a configuration or preset to open in the form. Default: the runs table.",
        "[RUN|CONFIG]");
    if (!parser.parse(QCoreApplication::arguments())) refuse(parser.errorText() + " See reins-gui --help.");
    if (parser.isSet(help)) parser.showHelp();
    if (parser.isSet(version)) parser.showVersion();
    const QStringList targets = parser.values(start) + parser.positionalArguments();
    if (targets.size() > 1) refuse("Pass only one run or one configuration. See reins-gui --help.");
    return {targets.value(0), parser.isSet(start)};
}

}  // namespace

int main(int argc, char** argv) {
    QCoreApplication::setApplicationName("reins-gui");
    QCoreApplication::setApplicationVersion(REINS_VERSION);
    const Request request = read_command_line(argc, argv);
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
        qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
        refuse("There is no display. In a terminal, use `reins train`.");
    }

    const QApplication application(argc, argv);
    reins::ui::Theme::instance();
    reins::ui::MainWindow window;
    reins::app::RunEndNotifier notices(window.runs(), {});
    QObject::connect(&notices, &reins::app::RunEndNotifier::run_ended, &window,
                     [&] { QApplication::alert(&window); });
    window.open(request.target, request.start);
    window.show();
    return QApplication::exec();
}
