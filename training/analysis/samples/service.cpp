#include "analysis/samples/service.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <deque>
#include <iostream>

#include "analysis/index/indexer.h"
#include "analysis/samples/rows.h"
#include "base/json/json_limits.h"
#include "base/json/json_lines.h"
#include "base/problem.h"

namespace reins::index {
namespace {

constexpr std::chrono::milliseconds kNoticeInterval(200);

struct Superseded : std::exception {};

class RequestQueue {
public:
    void receive(std::chrono::milliseconds timeout) {
        std::array<char, 1 << 16> block;
        pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
        for (auto wait = static_cast<int>(timeout.count()); !has_ended_ && ::poll(&input, 1, wait) > 0;
             wait = 0) {
            const ssize_t bytes_read = ::read(STDIN_FILENO, block.data(), block.size());
            if (bytes_read < 0 && (errno == EINTR || errno == EAGAIN)) return;
            has_ended_ = bytes_read <= 0;
            lines_.append(has_ended_ ? "\n" : std::string_view(block.data(), bytes_read));
            while (const std::optional<std::string> line = lines_.next()) {
                if (line->find_first_not_of(" \t\r") != std::string::npos)
                    waiting_.push_back(json_or_discarded(*line));
            }
        }
    }

    bool is_done() const { return has_ended_ && waiting_.empty(); }
    bool is_empty() const { return waiting_.empty(); }
    const Json& first() const { return waiting_.front(); }
    void drop_first() { waiting_.pop_front(); }

    bool first_is_superseded() {
        receive({});
        const Json& channel = field_of(first(), "channel");
        return !channel.is_null() &&
               std::any_of(waiting_.begin() + 1, waiting_.end(),
                           [&](const Json& later) { return field_of(later, "channel") == channel; });
    }

private:
    LineSplitter lines_;
    std::deque<Json> waiting_;
    bool has_ended_ = false;
};

void send_line(const Json& message) {
    std::cout << to_line(message) << std::flush;
    if (!std::cout) throw std::runtime_error("Cannot write to standard output.");
}

class Service {
public:
    Service(const RunFolder& run, TokenizerSource tokenizer)
        : index_(run), handler_(index_, std::move(tokenizer)) {
        index_.set_cancel_check([this] {
            if (requests_.first_is_superseded()) throw Superseded();
        });
    }

    void run() {
        while (!requests_.is_done()) {
            try {
                // Index one chunk first, so that the first notice covers a short run, or a long run's first
                // page.
                if (!indexer_) start_indexer(index_.file().extend());
                process_next();
            } catch (const IndexFailure& failure) {
                indexer_.reset();
                index_.recover(failure);
            }
        }
    }

private:
    // A change in this state triggers a notice.
    struct IndexState {
        int64_t generation = 0;
        int64_t indexed_bytes = -1;
        bool is_indexing = false;
        int64_t torn_bytes = 0;

        bool operator==(const IndexState&) const = default;
    };

    void start_indexer(bool is_behind) {
        indexer_.emplace(index_.database(), index_.samples_file(), is_behind);
    }

    void process_next() {
        if (requests_.is_empty()) {
            with_snapshot([] {});
            requests_.receive(kNoticeInterval / 4);
            return;
        }
        Json reply = RequestEnvelope{.id = field_of(requests_.first(), "id")};
        append_fields(reply, reply_to(requests_.first()));
        send_line(reply);
        requests_.drop_first();
    }

    Json reply_to(const Json& request) {
        try {
            if (!request.is_object())
                throw InputError("", "The request is not a JSON object.", "Send one JSON object per line.");
            if (requests_.first_is_superseded()) throw Superseded();
            try {
                return answer(request, boolean_field(request, "wait"));
            } catch (const SamplesChanged&) {
                index_.revalidate();
                return answer(request, boolean_field(request, "wait"));
            }
        } catch (const Superseded&) {
            return ServiceLine{.superseded = true};
        } catch (const InputError& error) {
            return ServiceLine{.error = describe(error.problems().front())};
        } catch (const SamplesChanged& error) {
            return ServiceLine{.error = error.what()};
        } catch (const Json::exception& error) {
            return ServiceLine{.error = "A sample's record cannot be read: " + parse_failure(error) + "."};
        }
    }

    Json answer(const Json& request, bool after_indexing) {
        if (after_indexing) {
            indexer_.reset();
            bool is_interrupted = false;
            catch_up(index_.file(), [&] {
                index_.read([&] { notify(true); });
                is_interrupted = requests_.first_is_superseded();
                return !is_interrupted;
            });
            start_indexer(is_interrupted);
            if (is_interrupted) throw Superseded();
        }
        Json reply;
        with_snapshot([&] { reply = handler_.handle(request, is_indexing_); });
        return reply;
    }

    void with_snapshot(const std::function<void()>& work) {
        // Checked before the snapshot, so that an outdated catalog is never reported as up to date.
        is_indexing_ = indexer_->is_behind();
        index_.read([&] {
            notify(is_indexing_);
            work();
        });
    }

    // A rewind is reported at once, before any reply that depends on it.
    void notify(bool is_indexing) {
        const Catalog& catalog = index_.catalog();
        const bool was_rewound = catalog.generation() != reported_.generation;
        const auto time = std::chrono::steady_clock::now();
        if (!was_rewound && time < next_notice_) return;
        // A live supervisor writes only complete lines.
        const int64_t torn_bytes = indexer_ && indexer_->is_subscribed() ? 0 : index_.torn_bytes();
        const IndexState now{catalog.generation(), catalog.indexed_bytes(), is_indexing, torn_bytes};
        if (std::exchange(reported_, now) == now) return;
        next_notice_ = time + kNoticeInterval;
        const NoticeKind kind = was_rewound   ? NoticeKind::Rewound
                                : is_indexing ? NoticeKind::Progress
                                              : NoticeKind::Grew;
        send_line(Notice{kind, run_facts(index_, is_indexing)});
    }

    SampleIndex index_;
    RequestHandler handler_;
    RequestQueue requests_;
    std::optional<Indexer> indexer_;
    bool is_indexing_ = false;
    IndexState reported_;
    std::chrono::steady_clock::time_point next_notice_;
};

}  // namespace

void serve_samples(const RunFolder& run, TokenizerSource tokenizer) {
    std::signal(SIGPIPE, SIG_IGN);
    Service(run, std::move(tokenizer)).run();
}

}  // namespace reins::index
