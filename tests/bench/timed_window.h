// A window that times its paints and the stalls of its thread, for the probes of window.py.
#pragma once

#include <QApplication>
#include <QCursor>
#include <QTimer>
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/json/json.h"

namespace reins::bench {

inline double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline double peak_megabytes(const std::string& process) {
    std::ifstream status("/proc/" + process + "/status");
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with("VmHWM:")) return std::stod(line.substr(6)) * 1024 / 1e6;
    }
    return 0;
}

// For the `reins` that the window started with this command. 0 if there is none.
inline double peak_megabytes_of_child(const std::string& command) {
    double peak = 0;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
        std::ifstream children(thread.path() / "children");
        for (std::string child; children >> child;) {
            std::ifstream arguments("/proc/" + child + "/cmdline");
            for (std::string word; std::getline(arguments, word, '\0');) {
                if (word == command) peak = std::max(peak, peak_megabytes(child));
            }
        }
    }
    return peak;
}

template <typename Window>
class TimedWindow : public Window {
protected:
    TimedWindow() {
        stall_timer_.setTimerType(Qt::PreciseTimer);
        QObject::connect(&stall_timer_, &QTimer::timeout, this, [this] {
            if (last_tick_ > 0) stall_ = std::max(stall_, now() - last_tick_);
            last_tick_ = now();
        });
    }

    bool event(QEvent* event) override {
        const bool handled = Window::event(event);
        if (event->type() != QEvent::UpdateRequest) return handled;
        QCursor::pos();  // a round trip, after which the X server has the pixels
        painted_ = now();
        if (on_paint_) on_paint_();
        return handled;
    }

    static void wait_for(const char* what, const std::function<bool()>& condition) {
        for (const double deadline = now() + 900; !condition();) {
            if (now() > deadline)
                throw std::runtime_error(std::string("The window never showed ") + what + '.');
            QApplication::processEvents(QEventLoop::WaitForMoreEvents);
            QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        }
    }

    void wait_for_paint(const char* what, const std::function<bool()>& condition) {
        double checked = 0;
        wait_for(what, [&] { return std::exchange(checked, painted_) != painted_ && condition(); });
    }

    static void idle(double seconds) {
        wait_for("an idle moment", [until = now() + seconds] { return now() > until; });
    }

    Json with_totals(Json results) const {
        results["stall_s"] = stall_;
        results["memory_mb"] = peak_megabytes("self");
        results["service_mb"] = peak_megabytes_of_child("samples");
        results["reader_mb"] = peak_megabytes_of_child("follow");
        return results;
    }

    QTimer stall_timer_;
    double last_tick_ = 0;
    double stall_ = 0;  // the longest time between two ticks of the stall timer
    double painted_ = 0;
    std::function<void()> on_paint_;
};

}  // namespace reins::bench
