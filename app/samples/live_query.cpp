#include "app/samples/live_query.h"

#include <algorithm>
#include <cstdint>

namespace reins::app {
namespace {

constexpr int64_t kLongestRestMs = 20000;

}  // namespace

StandingQuestion::StandingQuestion(SampleService& service, Pace pace) : service_(service), pace_(pace) {
    resting_.setSingleShot(true);
    connect(&resting_, &QTimer::timeout, this, &StandingQuestion::ask_if_due);
    connect(&service, &SampleService::rewound, this, &StandingQuestion::ask_afresh);
    connect(&service, &SampleService::grew, this, &StandingQuestion::ask_soon);
    // The service's start is no part of what a question costs.
    connect(&service, &SampleService::progressed, this, [this, is_up = service.summary().is_known]() mutable {
        if (!std::exchange(is_up, true) && ticket_ != 0) clock_.start();
    });
}

void StandingQuestion::ask_afresh() {
    service_.forget(std::exchange(ticket_, 0));
    resting_.stop();
    failure_.clear();
    ask_soon();
}

void StandingQuestion::ask_soon() {
    due_ = true;
    ask_if_due();
}

void StandingQuestion::withdraw() {
    ask_ = {};
    ask_afresh();
}

void StandingQuestion::set_paused(bool paused) {
    paused_ = paused;
    ask_if_due();
}

void StandingQuestion::set_pace(Pace pace) {
    pace_ = pace;
    if (resting_.isActive()) rest();
}

// A newer question then ends the service's work on an older one.
Json StandingQuestion::on_own_channel(Json request) const {
    request["channel"] = std::to_string(reinterpret_cast<std::uintptr_t>(this));
    return request;
}

void StandingQuestion::settle(const QString& failure) {
    ticket_ = 0;
    failure_ = failure;
    took_ms_ = clock_.restart();
    rest();
}

void StandingQuestion::rest() {
    const int64_t whole =
        std::max<int64_t>(pace_.least_ms, std::min(kLongestRestMs, took_ms_ * pace_.factor));
    resting_.start(static_cast<int>(std::max<int64_t>(0, whole - clock_.elapsed())));
}

void StandingQuestion::ask_if_due() {
    if (!due_ || !ask_ || paused_ || ticket_ != 0 || resting_.isActive()) return;
    due_ = false;
    clock_.start();
    ticket_ = ask_();
}

}  // namespace reins::app
