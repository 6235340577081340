#include "formats/jinja/allowance.h"

#include <fmt/format.h>

#include <ctime>

#include "formats/jinja/error.h"

namespace reins::jinja {
namespace {

thread_local Allowance* current_allowance = nullptr;

double thread_seconds() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

Allowance::Allowance(const Limits& limits) : limits_(limits), deadline_(thread_seconds() + limits.seconds) {
    current_allowance = this;
}

Allowance::~Allowance() {
    current_allowance = nullptr;
}

Holding::Holding(size_t bytes) : allowance_(current_allowance) {
    add(bytes);
}

Holding::~Holding() {
    if (allowance_ != nullptr) allowance_->held_ -= bytes_;
}

void Holding::add(size_t bytes) {
    if (allowance_ == nullptr) return;
    spend(bytes);
    if (const size_t most = allowance_->limits_.held_bytes; allowance_->held_ + bytes > most)
        throw TemplateError(fmt::format("its values take more than {} MiB together", most >> 20));
    allowance_->held_ += bytes;
    bytes_ += bytes;
}

void spend(size_t bytes) {
    constexpr size_t least = 64;
    constexpr size_t between_looks = 1 << 17;
    Allowance* allowance = current_allowance;
    if (allowance == nullptr) return;
    allowance->unclocked_ += least + bytes;
    if (allowance->unclocked_ < between_looks) return;
    allowance->unclocked_ = 0;
    if (thread_seconds() > allowance->deadline_)
        throw TemplateError(fmt::format("it takes more than {} seconds", allowance->limits_.seconds));
}

void check_size(size_t bytes, size_t times) {
    const size_t largest =
        (current_allowance != nullptr ? current_allowance->limits_ : Limits()).largest_value;
    if (times > 0 && bytes > largest / times)
        throw TemplateError(fmt::format("a text or list grows beyond {} MiB", largest >> 20));
}

}  // namespace reins::jinja
