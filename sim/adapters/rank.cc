#include "sim/adapters/rank.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <set>

#include "fm/job/environment.h"
#include "sim/adapters/held_files.h"
#include "sim/adapters/replace.h"
#include "sim/adapters/replay.h"
#include "sim/adapters/report.h"

namespace fmsim::sim::adapters {
namespace {

/// Never destroyed, as a program's static objects may use the simulator until the very end.
Rank* joined = nullptr;

using Main = int(int, char**, char**);
Main* program_main = nullptr;
const void* main_caller = nullptr;
int exit_status = 0;
void (*last_work)() = nullptr;
bool committed = false;

/// The notes of this rank that the others have not heard yet.
std::set<std::string>& new_notes() {
    static auto* const never_destroyed = new std::set<std::string>;
    return *never_destroyed;
}

/// `variable` has the descriptor, which exists only on the launcher's machine.
void tell_launcher(const char* variable, const std::string& bytes) {
    const auto descriptor = fm::variable(variable);
    if (!descriptor || fm::variable(fm::host_variable)) return;
    const Unheld unheld;
    if (::write(std::atoi(descriptor->c_str()), bytes.data(), bytes.size()) < 0) std::_Exit(1);
}

void report(Entry kind, const std::string& text = "") {
    tell_launcher(report_variable, static_cast<char>(kind) + text + '\0');
}

[[noreturn]] void give_up(const std::string& reason) {
    // Without an attempt to give up, nobody else would tell the user.
    if (!fm::variable(report_variable)) fmt::print(stderr, "fmsim: {}\n", reason);
    report(Entry::fall_back, reason);
    std::_Exit(1);
}

fm::JobOptions job_options() {
    fm::JobOptions options;
    options.compatibility = "an adapter";
    options.notify = [](const std::string& text) { report(Entry::note, text); };
    options.end_busy_rank = [](const fm::JobFailed& failure) { give_up(failure.what()); };
    return options;
}

/// What a rank says at a meeting.
struct Statement {
    /// From a rank that leaves all writing to rank 0.
    static constexpr std::string_view nothing_to_compare = "muted";

    explicit Statement(std::string_view bytes) {
        Reader reader(bytes);
        step = reader.take_part();
        written = reader.take_part();
        notes = reader.take_part();
        text = reader.rest();
    }

    static std::string make(std::string_view step, std::string_view text) {
        std::string written;
        if (is_holding())
            for (const auto& [name, digest] : HeldFiles::get()->journal().take_digests())
                put_part(written, std::string(bytes_of(digest)) + name);
        if (writer().voice == Voice::muted) written = nothing_to_compare;
        std::string notes;
        for (const std::string& line : std::exchange(new_notes(), {})) put_part(notes, line);
        std::string bytes;
        for (const std::string_view part : {step, std::string_view(written), std::string_view(notes)})
            put_part(bytes, part);
        return bytes.append(text);
    }

    std::string_view step, written, notes, text;
};

/// The name of a file to which they have not written the same.
std::string_view first_difference(Reader first, Reader second) {
    for (;;) {
        const std::string_view a = first.empty() ? "" : first.take_part();
        const std::string_view b = second.empty() ? "" : second.take_part();
        if (a.empty() || b.empty()) return (a.empty() ? b : a).substr(sizeof(Digest));
        if (a != b) return std::min(a.substr(sizeof(Digest)), b.substr(sizeof(Digest)));
    }
}

/// Rank 0 gets every rank's, in pieces that fit in memory.
std::vector<File> gather_journals(Team& team, File own, std::size_t longest) {
    constexpr std::size_t piece_bytes = std::size_t{4} << 20;
    std::vector<File> journals;
    std::rewind(own.get());
    journals.push_back(std::move(own));
    while (team.rank() == 0 && std::ssize(journals) < team.size()) journals.push_back(temporary_file());
    for (std::size_t done = 0; done < longest; done += piece_bytes) {
        Bytes piece(team.rank() == 0 ? 0 : std::min(piece_bytes, longest));
        piece.resize(std::fread(piece.data(), 1, piece.size(), journals[0].get()));
        if (std::ferror(journals[0].get())) throw std::runtime_error("the output that was held back cannot be read");
        const std::vector<Bytes> pieces = team.gather(std::move(piece));
        for (std::size_t rank = 1; rank < pieces.size(); ++rank) {
            std::FILE* file = journals[rank].get();
            if (std::fwrite(pieces[rank].data(), 1, pieces[rank].size(), file) != pieces[rank].size() ||
                std::fflush(file) != 0)
                throw std::system_error(errno, std::generic_category(), "the output cannot be held back in $TMPDIR");
        }
        Bytes go_on;
        team.broadcast(go_on);
    }
    return journals;
}

/// What the program starts from now on, such as gnuplot, is no rank.
void leave_environment() {
    for (const char* name : {"LD_PRELOAD", "LD_LIBRARY_PATH"}) {
        const std::string value = fm::variable(name).value_or("");
        const std::size_t ours = value.find(':');
        ours == std::string::npos ? ::unsetenv(name) : ::setenv(name, value.substr(ours + 1).c_str(), 1);
    }
    ::unsetenv(hold_variable);
    ::unsetenv(report_variable);
    ::unsetenv(news_variable);
}

int run_main(int count, char** words, char** environment) {
    main_caller = __builtin_frame_address(0);
    return exit_status = program_main(count, words, environment);
}

/// The program's own static objects, its open files among them, are destroyed before this runs.
[[gnu::destructor]] void commit_at_exit() {
    if (!is_holding() || committed) return;
    if (!joined && fm::number_variable(fm::ranks_variable) > 1)
        fall_back("the program ends without running a simulation");
    if (writer().voice != Voice::alike) fall_back("the program exits in a node's event");
    if (last_work) last_work();
    Rank::get().meet(fmt::format("exits with status {}", exit_status));
    Rank::get().commit();
}

}  // namespace

void fall_back(const std::string& reason) {
    const Unheld unheld;
    report(Entry::fall_back, reason);
    if (joined && !joined->closed_) joined->job_.fail(reason);
    give_up(reason);
}

void note(const std::string& text) {
    if (is_holding()) return void(new_notes().insert(text));
    static auto* const said = new std::set<std::string>;
    if (said->insert(text).second) fmt::print(stderr, "fmsim: {}\n", text);
}

void announce_run() {
    static bool announced = false;
    if (!is_holding() || !fm::variable(news_variable) || std::exchange(announced, true)) return;
    report(Entry::runs);
    tell_launcher(news_variable, {static_cast<char>(Entry::runs)});
    if (fm::number_variable(fm::ranks_variable) == 1 && fm::variable(hold_variable) == "write")
        fall_back("one rank needs no adapter");
}

/// This is fm::join_hook_symbol. The adapter's own job is joined Unheld.
extern "C" void fmsim_on_join() {
    if (!runs_program()) return;
    report(Entry::joins);
    fall_back("the program joins a job by itself, as a federate does");
}

void before_commit_at_exit(void (*work)()) { last_work = work; }

const void* frame_above_main() { return main_caller; }

Rank::Rank()
    : job_(fm::variable(fm::ranks_variable) && is_holding() ? fm::Job::join(job_options())
                                                            : fm::Job::join(fm::Placement{}, job_options())),
      team_(job_.endpoint(), "the adapter") {}

Rank& Rank::get() {
    if (joined) return *joined;
    const Unheld unheld;
    // The job's descriptors are to lie beyond the program's.
    std::vector<fm::Descriptor> placeholders;
    do placeholders.emplace_back(::open("/", O_PATH));
    while (placeholders.back() && placeholders.back().get() < first_own_descriptor);
    try {
        return *(joined = new Rank);
    } catch (const std::runtime_error& error) {
        give_up(error.what());
    }
}

bool Rank::has_joined() { return joined != nullptr; }

void Rank::leave(const fm::JobFailed& failure) { give_up(failure.what()); }

std::vector<std::string> Rank::meet(std::string_view step, std::string_view text) {
    return guard([&] {
        const std::string own = Statement::make(step, text);
        std::vector<std::string> all;
        if (is_witness()) {
            all = witness_->hear();
            const Statement first(all[0]), mine(own);
            if (mine.step != first.step || mine.written != first.written) std::_Exit(1);
        } else {
            const auto bytes = std::as_bytes(std::span(own));
            for (const Bytes& block : team_.all_gather({bytes.begin(), bytes.end()}))
                all.emplace_back(reinterpret_cast<const char*>(block.data()), block.size());
        }

        const Statement first(all[0]);
        std::vector<std::string> texts;
        for (const std::string& bytes : all) {
            const Statement other(bytes);
            if (other.written != first.written && other.written != Statement::nothing_to_compare)
                fall_back(fmt::format("what the program writes to {} outside nodes' events differs between ranks",
                                      first_difference(Reader(first.written), Reader(other.written))));
            if (other.step != first.step)
                fall_back(fmt::format("rank 0 {} while rank {} {}", first.step, texts.size(), other.step));
            for (Reader notes(other.notes); !notes.empty();) report(Entry::note, std::string(notes.take_part()));
            texts.emplace_back(other.text);
        }
        if (witness_ && !is_witness()) witness_->tell(all);
        return texts;
    });
}

void Rank::start_witness() {
    if (witness_ || team_.rank() != 0) return;
    guard([&] { witness_.emplace(); });
    if (is_witness()) HeldFiles::get()->journal().keep_nothing();
}

void Rank::commit() { commit(true); }
void Rank::commit_and_go_on() { commit(false); }

void Rank::close() {
    if (std::exchange(closed_, true)) return;
    guard([&] { job_.close(); });
    if (team_.rank() != 0) std::_Exit(0);
}

void Rank::commit(bool closes) {
    if (!is_holding() || std::exchange(committed, true)) return;
    if (is_witness()) {
        meet("ends");
        std::_Exit(0);
    }
    const std::string wanted = fm::variable(hold_variable).value_or("write");
    LostEnds lost;
    const std::vector<File> journals = guard([&] {
        HeldFiles::get()->check_for_strays();
        File own = HeldFiles::get()->journal().finish();
        std::size_t longest = 0;
        for (const std::string& size : meet("ends", bytes_of(team_.rank() == 0 ? 0 : std::ftell(own.get()))))
            longest = std::max<std::size_t>(longest, Reader(size).take<long>());
        std::vector<File> all = gather_journals(team_, std::move(own), longest);
        if (closes || wanted == "digest") close();
        if (team_.rank() != 0) return all;
        if (witness_) witness_->await_agreement();
        lost = check_journals(all);
        if (wanted != "write")
            for (const auto& [name, digest] : digest_journals(all))
                report(Entry::digest, fmt::format("{} {}", digest.value, name));
        return all;
    });

    if (team_.rank() != 0) return HeldFiles::get()->journal().keep_nothing();
    report(Entry::committed);
    if (wanted == "digest") std::_Exit(0);
    const auto files = HeldFiles::stop();
    leave_environment();
    try {
        files->connect(replay_journals(journals, lost));
    } catch (const std::system_error& error) {
        give_up(error.what());
    }
}

FMSIM_REPLACE(__libc_start_main, int, Main* main, int count, char** words, void* a, void* b, void* c, void* d) {
    program_main = main;
    return FMSIM_ORIGINAL(__libc_start_main)(&run_main, count, words, a, b, c, d);
}

FMSIM_REPLACE(exit, void, int status) {
    exit_status = status;
    FMSIM_ORIGINAL(exit)(status);
}

}  // namespace fmsim::sim::adapters
