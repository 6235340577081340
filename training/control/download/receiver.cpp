#include "control/download/receiver.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "base/problem.h"
#include "control/download/partial_download.h"
#include "control/remote/ssh_failures.h"
#include "control/remote/ssh_link.h"
#include "formats/checksum.h"
#include "schema/records/status.h"
#include "schema/run/run_folder.h"

namespace reins {
namespace {

// The host chooses the name, so only its plain characters are kept.
fs::path default_destination(const Offer& offer) {
    std::string name = fs::path(offer.run).filename().string().substr(0, 100);
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; }, '_');
    if (name.empty()) name = "run";
    const fs::path first = offer.is_model ? fs::current_path() / fmt::format("{}-step-{}", name, offer.step)
                                          : fs::absolute(runs_folder()) / name;
    fs::path out = first;
    for (int number = 2; fs::exists(fs::symlink_status(out)); ++number)
        out = fmt::format("{}-copy-{}", first.string(), number);
    return out;
}

// The state that outlasts a connection.
class DownloadReceiver {
public:
    DownloadReceiver(const DownloadRequest& request, std::function<void(const DownloadUpdate&)> on_update)
        : request_(request), on_update_(std::move(on_update)), run_(request.source.run) {}

    int run() {
        if (request_.out) {
            update_.out = RunFolder(*request_.out).root();
            require_free_destination(update_.out);
        }
        report(DownloadState::Preparing);
        std::chrono::milliseconds pause(250);
        for (auto stuck_since = Clock::now();;) {
            const int64_t before = most_bytes_;
            std::string cause = fmt::format("The link to {} dropped.", request_.host.name);
            try {
                if (const std::optional<int> status = connect_once()) return *status;
            } catch (const HostFailure& failure) {
                if (!has_connected_ || failure.status() != kHostUnreachable) throw;
                cause = failure.what();
            }
            if (most_bytes_ > before) {
                stuck_since = Clock::now();
                pause = std::chrono::milliseconds(250);
            }
            if (Clock::now() - stuck_since >= request_.timeout)
                throw HostFailure(kHostUnreachable, cause + advice());
            report(DownloadState::Reconnecting);
            std::this_thread::sleep_for(pause);
            pause = std::min(2 * pause, std::chrono::milliseconds(8000));
        }
    }

private:
    using Clock = std::chrono::steady_clock;

    std::string advice() const {
        if (!partial_) return "";
        return fmt::format(" {} of {} are kept in {}, and the same download continues from there.",
                           format_bytes(update_.done_bytes), format_bytes(update_.total_bytes),
                           update_.partial);
    }

    void report(DownloadState state) {
        const bool is_new = std::exchange(update_.state, state) != state;
        if (!is_new && Clock::now() - reported_ < std::chrono::milliseconds(100)) return;
        reported_ = Clock::now();
        on_update_(update_);
    }

    Json host_command() const {
        const DownloadSource& source = request_.source;
        Json arguments = Json::array({"send"});
        if (source.is_model) arguments.push_back("--model");
        if (source.merge) arguments.push_back("--merge");
        if (source.adapter_only) arguments.push_back("--adapter-only");
        arguments.push_back("--");
        arguments.push_back(run_);
        return {{"arguments", arguments}, {"copies", Json::array()}};
    }

    // The exit status, or nothing if the link dropped.
    std::optional<int> connect_once() {
        SshLink link(request_.host);
        const Json greeting = link.await_greeting();
        has_connected_ = true;
        if (!greeting.contains("sends")) {
            throw HostFailure(
                kHostUnusable,
                fmt::format("{} has Reins {}, which cannot send a download. Upgrade Reins there.",
                            request_.host.name, greeting.value("version", "?")));
        }
        report(DownloadState::Preparing);
        link.send(to_line(host_command()));
        const std::optional<Json> listing = link.receive() ? link.receive() : std::nullopt;  // after "ready"
        if (listing) {
            const std::optional<Offer> offer =
                parse_reply<Offer>(listing->is_discarded() ? "" : listing->dump());
            if (!offer)
                throw std::runtime_error(
                    "The host's list of files cannot be read. Upgrade Reins there and here.");
            if (receive_files(link, *offer)) {
                link.finish();  // the host removes its export
                partial_->finish(*offer);
                if (!offer->is_model) remember_run(RunFolder(update_.out));
                report(DownloadState::Done);
                return 0;
            }
        }
        // A sender that ends without an error has given up on the link too.
        const std::optional<int> status = link.finish();
        return status == 0 ? std::nullopt : status;
    }

    bool receive_files(SshLink& link, const Offer& offer) {
        require_safe_offer(offer);
        if (!partial_) {
            if (update_.out.empty()) update_.out = default_destination(offer);
            partial_.emplace(update_.out, fmt::format("{}\n{}\n{}", request_.host.name, offer.run,
                                                      offer.is_model ? fmt::format("{}", offer.step) : ""));
            update_.partial = partial_->folder();
            // A live run's last or best checkpoint may be another one at the next connection.
            run_ = offer.is_model ? fmt::format("{}@{}", offer.run, offer.step) : offer.run;
        }
        partial_->prepare_for(offer);
        update_.step = offer.step;
        update_.is_live = offer.is_live;
        update_.done_bytes = update_.total_bytes = 0;
        for (const OfferedFile& file : offer.files) {
            update_.done_bytes += partial_->stored_bytes(file);
            update_.total_bytes += file.size;
        }
        report(DownloadState::Copying);
        for (size_t index = 0; index < offer.files.size(); ++index) {
            const OfferedFile& file = offer.files[index];
            const std::string state = fmt::format("{} {} {}", offer.version, file.stamp, file.size);
            if (verified_[file.path] == state && partial_->stored_bytes(file) == file.size) continue;
            if (!receive_file(link, index, file)) return false;
            verified_[file.path] = state;
        }
        return true;
    }

    // If the bytes that were here already turn out to be of another version, it starts the file again.
    bool receive_file(SshLink& link, size_t index, const OfferedFile& offered) {
        const fs::path file = partial_->file(offered);
        fs::create_directories(file.parent_path());
        const Descriptor into = open_file(file, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
        for (int attempt = 0; attempt < 2; ++attempt) {
            const int64_t from = partial_->stored_bytes(offered);
            link.send(to_line(FileRequest{index, from}));
            for (int64_t left = offered.size - from; left > 0;) {
                const std::string bytes = link.receive_bytes(left);
                if (bytes.empty()) return false;
                write_all(into, bytes, file);
                left -= std::ssize(bytes);
                update_.done_bytes += std::ssize(bytes);
                most_bytes_ = std::max(most_bytes_, update_.done_bytes);
                report(DownloadState::Copying);
            }
            const std::optional<Json> end = link.receive();
            if (!end) return false;
            if (*end == Json{{"sha256", sha256_of_file(file)}}) return true;
            fs::resize_file(file, 0);
            update_.done_bytes -= offered.size;
        }
        throw std::runtime_error(
            fmt::format("{} arrived twice with the wrong checksum. Check this machine's disk and the host's.",
                        Json(offered.path).dump()));
    }

    const DownloadRequest& request_;
    std::function<void(const DownloadUpdate&)> on_update_;
    std::string run_;
    DownloadUpdate update_;
    std::optional<PartialDownload> partial_;
    std::map<std::string, std::string> verified_;  // by path, the state of the host's file at that time
    int64_t most_bytes_ = 0;
    bool has_connected_ = false;
    Clock::time_point reported_;
};

}  // namespace

int receive_download(const DownloadRequest& request,
                     const std::function<void(const DownloadUpdate&)>& on_update) {
    return DownloadReceiver(request, on_update).run();
}

}  // namespace reins
