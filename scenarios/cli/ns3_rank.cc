#include "scenarios/cli/ns3_rank.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/signalfd.h>

#include <array>
#include <climits>
#include <filesystem>
#include <list>

#include "fm/job/children.h"
#include "fm/job/signal_block.h"
#include "scenarios/text/input_error.h"
#include "sim/ns3/watcher.h"

namespace fmsim::scenarios::cli {
namespace {

namespace fs = std::filesystem;
using sim::adapter::joined_signal;

constexpr const char* adapter_name = "libfmsim-ns3.so";

fs::path own_path() { return fs::read_symlink("/proc/self/exe"); }

/// Beside the command in a build tree, and among the libraries once installed.
fs::path adapter_folder() {
    for (const char* relative : {".", FMSIM_NS3_FOLDER}) {
        const fs::path folder = own_path().parent_path() / relative;
        if (fs::exists(folder / adapter_name)) return fs::canonical(folder);
    }
    throw InputError("this fmsim has no ns-3 adapter: install ns-3.37 (Debian's libns3-dev) and build fmsim again");
}

fm::Environment adapter_environment() {
    const auto before = [](const char* name, const std::string& first) {
        const auto rest = fm::variable(name);
        return std::pair<const std::string, std::string>(name, rest ? first + ':' + *rest : first);
    };
    // LD_PRELOAD cannot hold a path with a space in it.
    return {before("LD_PRELOAD", adapter_name),
            before("LD_LIBRARY_PATH", adapter_folder()),
            {sim::adapter::watcher_variable, std::to_string(::getpid())}};
}

/// Stands in for one of this process's standard streams, and passes on whole lines with a label before each.
class Labeller {
public:
    Labeller(int stream, std::string label)
        : stream_(stream), original_(::fcntl(stream, F_DUPFD_CLOEXEC, 0)), label_(std::move(label)) {
        std::array<int, 2> ends{};
        fm::checked(::pipe2(ends.data(), O_CLOEXEC), "cannot open a pipe");
        pipe_ = fm::Descriptor(ends[0]);
        ::fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
        ::dup2(fm::Descriptor(ends[1]).get(), stream);
    }
    Labeller(const Labeller&) = delete;
    ~Labeller() {
        while (pass_on()) continue;
        if (!partial_.empty()) write(label_ + partial_ + '\n');
        ::dup2(original_.get(), stream_);
    }

    int descriptor() const { return pipe_.get(); }

    /// Returns whether there was anything.
    bool pass_on() {
        std::array<char, 1 << 16> buffer;
        const ssize_t length = ::read(pipe_.get(), buffer.data(), buffer.size());
        if (length <= 0) return false;
        partial_.append(buffer.data(), length);
        std::string lines;
        std::size_t start = 0;
        for (std::size_t end = 0; (end = partial_.find('\n', start)) != std::string::npos; start = end + 1) {
            // A longer write to a pipe could be mixed with another rank's.
            if (lines.size() + label_.size() + end - start >= PIPE_BUF) write(std::exchange(lines, {}));
            lines.append(label_).append(partial_, start, end + 1 - start);
        }
        write(lines);
        partial_.erase(0, start);
        return true;
    }

private:
    void write(std::string_view text) const {
        for (ssize_t written = 0; !text.empty() && written >= 0; text.remove_prefix(std::max<ssize_t>(written, 0)))
            written = ::write(original_.get(), text.data(), text.size());
    }

    int stream_;
    fm::Descriptor original_;
    fm::Descriptor pipe_;
    std::string label_;
    std::string partial_;
};

struct Ending {
    fm::Children::Exit exit;
    bool joined;
};

Ending watch(const fm::RankCommand& command, bool labelled) {
    const auto awaited = fm::SignalBlock::of({SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1, joined_signal});
    const fm::Descriptor signals(
        fm::checked(::signalfd(-1, &awaited.signals(), SFD_CLOEXEC | SFD_NONBLOCK), "cannot wait for signals"));
    std::vector<pollfd> sources{{signals.get(), POLLIN, 0}};
    std::list<Labeller> outputs;
    if (labelled)
        for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
            sources.push_back(
                {outputs.emplace_back(stream, fmt::format("[{}] ", command.rank)).descriptor(), POLLIN, 0});

    fm::Children child;
    child.start_here(command);
    for (bool joined = false;;) {
        ::poll(sources.data(), sources.size(), -1);
        for (Labeller& output : outputs) output.pass_on();
        std::optional<fm::Children::Exit> exit;
        for (signalfd_siginfo info{}; ::read(signals.get(), &info, sizeof info) > 0;) {
            const auto number = static_cast<int>(info.ssi_signo);
            if (number == joined_signal)
                joined = true;
            else if (number == SIGCHLD && !exit)
                exit = child.reap();
            else if (info.ssi_code != SI_KERNEL)  // The terminal's signals have reached the program already.
                child.signal_local(number);
        }
        if (exit) return {*exit, joined};
    }
}

}  // namespace

std::vector<std::string> as_ns3_rank(const std::vector<std::string>& program) {
    adapter_folder();
    std::vector<std::string> command{own_path(), ns3_rank_word};
    command.insert(command.end(), program.begin(), program.end());
    return command;
}

int ns3_rank_command(const std::vector<std::string>& program) {
    const auto rank = static_cast<int>(fm::number_variable(fm::rank_variable).value_or(0));
    const auto [exit, joined] =
        watch({rank, program, adapter_environment()}, fm::number_variable(fm::ranks_variable).value_or(1) > 1);
    // The launcher sees this process, which only has a status to give it.
    if (exit.by_signal) throw std::runtime_error(exit.story);
    if (exit.status == 0 && !joined)
        throw std::runtime_error(fmt::format(
            "rank {} never joined the job, so {} ran by itself: it must link ns-3's shared libraries, use the "
            "simulator, and leave SimulatorImplementationType alone",
            rank, program.front()));
    return exit.status;
}

}  // namespace fmsim::scenarios::cli
