#include "formats/jinja/render_budget.h"

#include <fmt/format.h>

#include <ctime>

#include "formats/jinja/error.h"

namespace reins::jinja {
namespace {

thread_local RenderBudget* current_budget = nullptr;

double thread_seconds() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

RenderBudget::RenderBudget(const Limits& limits)
    : limits_(limits), deadline_(thread_seconds() + limits.seconds) {
    current_budget = this;
}

RenderBudget::~RenderBudget() {
    current_budget = nullptr;
}

MemoryCharge::MemoryCharge(size_t bytes) : budget_(current_budget) {
    add(bytes);
}

MemoryCharge::~MemoryCharge() {
    if (budget_ != nullptr) budget_->memory_bytes_ -= bytes_;
}

void MemoryCharge::add(size_t bytes) {
    if (budget_ == nullptr) return;
    charge_work(bytes);
    if (const size_t limit = budget_->limits_.max_memory_bytes; budget_->memory_bytes_ + bytes > limit)
        throw TemplateError(fmt::format("its values use more than {} MiB in total", limit >> 20));
    budget_->memory_bytes_ += bytes;
    bytes_ += bytes;
}

void charge_work(size_t bytes) {
    constexpr size_t min_charge = 64;
    constexpr size_t work_per_clock_check = 1 << 17;
    RenderBudget* budget = current_budget;
    if (budget == nullptr) return;
    budget->unchecked_work_ += min_charge + bytes;
    if (budget->unchecked_work_ < work_per_clock_check) return;
    budget->unchecked_work_ = 0;
    if (thread_seconds() > budget->deadline_)
        throw TemplateError(fmt::format("it takes more than {} seconds", budget->limits_.seconds));
}

void check_size(size_t bytes, size_t times) {
    const size_t limit = (current_budget != nullptr ? current_budget->limits_ : Limits()).max_value_bytes;
    if (times > 0 && bytes > limit / times)
        throw TemplateError(fmt::format("a string or list grows beyond {} MiB", limit >> 20));
}

}  // namespace reins::jinja
