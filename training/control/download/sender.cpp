#include "control/download/sender.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>
#include <optional>

#include "assets/checkpoints/retention.h"
#include "assets/export/run_export.h"
#include "assets/models/planned_model.h"
#include "base/files/permissions.h"
#include "base/files/temporary_folder.h"
#include "base/process/pipes.h"
#include "base/process/signals.h"
#include "formats/checksum.h"
#include "schema/hosts/host_paths.h"

namespace reins {
namespace {

constexpr std::string_view kSendingPrefix = ".sending-";

struct OfferedSource {
    fs::path file;
    Descriptor opened;  // for a file that the run may replace; the others are opened when they are requested
};

// An offer, and whatever keeps its files as they were listed.
struct ServedFiles {
    std::optional<TemporaryFolder> export_folder;
    std::vector<Descriptor> locks;
    std::vector<OfferedSource> sources;
    Offer offer;
};

void offer_file(ServedFiles& served, const fs::path& path, OfferedSource source) {
    struct stat info {};
    const int result =
        source.opened ? ::fstat(source.opened.get(), &info) : ::stat(source.file.c_str(), &info);
    if (result != 0 || !S_ISREG(info.st_mode)) return;
    served.offer.files.push_back(
        {path, info.st_size,
         fmt::format("{} {}.{}", info.st_ino, info.st_mtim.tv_sec, info.st_mtim.tv_nsec)});
    served.sources.push_back(std::move(source));
}

// Without links, which could lead anywhere.
std::vector<fs::path> regular_files_in(const fs::path& file_or_folder) {
    std::error_code gone;
    const fs::file_status status = fs::symlink_status(file_or_folder, gone);
    if (fs::is_regular_file(status)) return {file_or_folder};
    if (fs::is_symlink(status))
        std::cerr << fmt::format("warning: {} is a link, so it is not included.\n", file_or_folder.string());
    std::vector<fs::path> files;
    if (!fs::is_directory(status)) return files;
    for (const fs::directory_entry& entry : fs::directory_iterator(file_or_folder))
        std::ranges::copy(regular_files_in(entry.path()), std::back_inserter(files));
    std::ranges::sort(files);
    return files;
}

// The files that belong to a process on the host, those that are sent separately, and caches.
bool stays_on_host(const std::string& name) {
    constexpr std::array<std::string_view, 8> names = {
        "checkpoints", "exports", "heartbeats",  "launched-by",
        "lock",        "reserve", "status.json", "visible-gpus.json"};
    return std::ranges::count(names, name) > 0 || name.starts_with('.') || name.starts_with("asked-to-") ||
           name.starts_with(kRendezvousFile);
}

// The copy has no supervisor, and the host's process ids mean nothing elsewhere.
void offer_status(ServedFiles& served, Status status, std::optional<int> checkpoint_step) {
    if (!has_ended(status.state)) {
        status.state = RunState::Stopped;
        status.ranks.clear();
        status.diagnosis.reset();
    }
    status.pid = 0;
    status.socket.clear();
    status.pending.clear();
    status.download.reset();
    status.seconds_left.reset();
    status.checkpoint_step = checkpoint_step;
    Descriptor memory(::memfd_create("status", MFD_CLOEXEC));
    write_all(memory, to_pretty(to_json(status)), "status.json");
    offer_file(served, "status.json", {"status.json", std::move(memory)});
}

bool is_model_file(const fs::path& file) {
    const std::string name = file.filename();
    return std::ranges::count(
               std::array<std::string_view, 5>{".json", ".jinja", ".model", ".safetensors", ".txt"},
               file.extension().string()) > 0 ||
           name.starts_with("pytorch_model") || name.starts_with("adapter_model");
}

// An export needs the model that the run started from, and a folder on the host cannot be fetched later.
void offer_starting_models(ServedFiles& served, const RunFolder& run) {
    const auto models = read_json_file(run.manifest()).value("models", PlannedModels());
    for (const char* key : {"policy", "policy.adapter"}) {
        const fs::path copy = starting_model_copy(run, key);
        if (!models.contains(key) || !models.at(key).model.starts_with('/') || fs::exists(copy)) continue;
        try {
            const fs::path folder = fetch_pinned(models.at(key), Fetch::Everything).folder;
            for (const fs::path& part : {folder, folder / kTemplateFolder}) {
                std::error_code absent;
                for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(part, absent), {})) {
                    if (is_model_file(file))
                        offer_file(served, run.relative_path(copy / file.lexically_relative(folder)), {file});
                }
            }
        } catch (const InputError& error) {
            std::cerr << fmt::format("warning: The model that the run started from is not included. {}\n",
                                     error.problems().front().message);
        }
    }
}

// The records are measured last, so that they cover the status and every checkpoint.
void offer_run(ServedFiles& served, const RunFolder& run, const Status& status) {
    std::optional<int> last_checkpoint;
    for (const int step : checkpoint_steps(run)) {
        try {
            served.locks.push_back(lock_checkpoint(run, step));
        } catch (const InputError&) {
            continue;  // it has just been pruned
        }
        last_checkpoint = step;
        for (const fs::path& file : regular_files_in(checkpoint_folder(run, step)))
            offer_file(served, run.relative_path(file), {file});
    }
    offer_starting_models(served, run);
    for (const fs::directory_entry& entry : fs::directory_iterator(run.root())) {
        if (stays_on_host(entry.path().filename())) continue;
        for (const fs::path& file : regular_files_in(entry.path())) {
            Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
            if (!opened && errno == ENOENT) continue;  // the temporary file of an atomic write
            offer_file(served, run.relative_path(file),
                       {file, opened ? std::move(opened) : open_file(file, O_RDONLY)});
        }
    }
    offer_status(served, status, last_checkpoint);
    served.offer.step = status.step;
    served.offer.version = read_json_file(run.manifest()).value("created", Json()).dump();
}

// A sender that was killed could not remove its export. One that is alive holds a lock on it.
void remove_abandoned_exports(const fs::path& folder) {
    std::error_code ignored;
    for (const fs::path& other : std::vector<fs::path>(fs::directory_iterator(folder, ignored), {})) {
        if (!other.filename().string().starts_with(kSendingPrefix)) continue;
        const Descriptor opened(::open(other.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY | O_NOFOLLOW));
        if (opened && ::flock(opened.get(), LOCK_EX | LOCK_NB) == 0 && !fs::is_empty(other, ignored))
            fs::remove_all(other, ignored);
    }
}

void offer_model(ServedFiles& served, const RunFolder& run, int step, const DownloadSource& source) {
    const Descriptor checkpoint_lock = lock_checkpoint(run, step);
    const Checkpoint checkpoint(checkpoint_folder(run, step));
    // The run's disk is the one most likely to have space for a model.
    const fs::path parent = ::access(run.root().c_str(), W_OK) == 0 ? run.root() : fs::temp_directory_path();
    remove_abandoned_exports(parent);
    const fs::path& folder = served.export_folder.emplace(parent / kSendingPrefix).path();
    ::flock(served.locks.emplace_back(open_file(folder, O_RDONLY)).get(), LOCK_SH);
    const fs::path model = folder / "model";
    const ExportForm form = export_checkpoint(run, checkpoint, model,
                                              source.merge          ? ExportForm::FullModel
                                              : source.adapter_only ? std::optional(ExportForm::Adapter)
                                                                    : std::nullopt);
    for (const fs::path& file : regular_files_in(model))
        offer_file(served, file.lexically_relative(model), {file});
    Offer& offer = served.offer;
    offer.step = step;
    offer.version =
        fmt::format("{} {}", sha256_of_file(checkpoint.folder() / "manifest.json"), static_cast<int>(form));
    for (OfferedFile& file : offer.files) file.stamp = offer.version;  // each export has the same content
}

void send_file(const OfferedSource& source, int64_t size, int64_t from, const Descriptor& out) {
    const Descriptor reopened = source.opened ? Descriptor() : open_file(source.file, O_RDONLY);
    const int file = (source.opened ? source.opened : reopened).get();
    int64_t offset = 0;
    std::string block;
    const std::string sha256 = sha256_of_blocks([&] {
        block.resize(std::min<int64_t>(size - offset, 1 << 20));
        if (::pread(file, block.data(), block.size(), offset) != std::ssize(block)) {
            throw std::runtime_error(
                fmt::format("{} became shorter or unreadable on the host. Download it again to continue.",
                            source.file.string()));
        }
        write_all(out,
                  std::string_view(block).substr(std::clamp<int64_t>(from - offset, 0, std::ssize(block))),
                  "the link");
        offset += std::ssize(block);
        return std::string_view(block);
    });
    write_all(out, to_line({{"sha256", sha256}}), "the link");
}

void serve_offer(const ServedFiles& served, const StopSignals& signals) {
    // A link that died unnoticed must not keep an export, or a checkpoint's lock.
    constexpr int timeout_ms = 15 * 60 * 1000;
    const Descriptor out(::dup(STDOUT_FILENO));
    write_all(out, to_line(served.offer), "the link");
    for (std::string line;; line.clear()) {
        while (!line.ends_with('\n')) {
            std::array<pollfd, 2> watched = {{{STDIN_FILENO, POLLIN, 0}, {signals.descriptor(), POLLIN, 0}}};
            if (::poll(watched.data(), watched.size(), timeout_ms) <= 0 || watched[1].revents != 0 ||
                !append_from(STDIN_FILENO, line))
                return;
        }
        const FileRequest request = json_or_discarded(line).get<FileRequest>();
        send_file(served.sources.at(request.file), served.offer.files.at(request.file).size, request.from,
                  out);
    }
}

}  // namespace

void send_download(const DownloadSource& source) {
    // A dropped link then fails a write instead of ending the process, so the export is removed.
    std::signal(SIGPIPE, SIG_IGN);
    const StopSignals signals;
    const RunName name = split_run_name(
        expand_home(source.run.substr(source.run.starts_with(kHostPrefix) ? kHostPrefix.size() : 0)));
    const RunFolder run = RunFolder::open(name.run);
    const Status status = run.read_status();
    ServedFiles served{.offer = {.run = run.root(),
                                 .is_model = source.is_model || name.step,
                                 .is_live = !has_ended(status.state),
                                 .is_private = is_private(run.root())}};
    if (served.offer.is_model) {
        offer_model(served, run, resolve_checkpoint_step(run, name.step), source);
    } else {
        offer_run(served, run, status);
    }
    serve_offer(served, signals);
}

}  // namespace reins
