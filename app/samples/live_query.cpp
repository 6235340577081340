#include "app/samples/live_query.h"

#include <algorithm>
#include <cstdint>

namespace reins::app {
namespace {

constexpr int64_t kMaxCooldownMs = 20000;

}  // namespace

LiveQuery::LiveQuery(SampleService& service, Throttle throttle) : service_(service), throttle_(throttle) {
    cooldown_timer_.setSingleShot(true);
    connect(&cooldown_timer_, &QTimer::timeout, this, &LiveQuery::send_if_due);
    connect(&service, &SampleService::rewound, this, &LiveQuery::restart);
    connect(&service, &SampleService::samples_added, this, &LiveQuery::schedule);
    // The service's startup time does not count towards a request's latency.
    connect(&service, &SampleService::summary_changed, this, [this, is_up = service.has_summary()]() mutable {
        if (!std::exchange(is_up, true) && request_id_ != 0) clock_.start();
    });
}

void LiveQuery::restart() {
    service_.cancel(std::exchange(request_id_, 0));
    cooldown_timer_.stop();
    failure_.clear();
    schedule();
}

void LiveQuery::schedule() {
    due_ = true;
    send_if_due();
}

void LiveQuery::clear() {
    send_ = {};
    restart();
}

void LiveQuery::set_paused(bool paused) {
    paused_ = paused;
    send_if_due();
}

void LiveQuery::set_throttle(Throttle throttle) {
    throttle_ = throttle;
    if (cooldown_timer_.isActive()) start_cooldown();
}

std::string LiveQuery::channel() const {
    return std::to_string(reinterpret_cast<std::uintptr_t>(this));
}

void LiveQuery::finish(const QString& failure) {
    request_id_ = 0;
    failure_ = failure;
    latency_ms_ = clock_.restart();
    start_cooldown();
}

void LiveQuery::start_cooldown() {
    const int64_t interval_ms = std::max<int64_t>(throttle_.min_interval_ms,
                                                  std::min(kMaxCooldownMs, latency_ms_ * throttle_.factor));
    cooldown_timer_.start(static_cast<int>(std::max<int64_t>(0, interval_ms - clock_.elapsed())));
}

void LiveQuery::send_if_due() {
    if (!due_ || !send_ || paused_ || request_id_ != 0 || cooldown_timer_.isActive()) return;
    due_ = false;
    clock_.start();
    request_id_ = send_();
}

}  // namespace reins::app
