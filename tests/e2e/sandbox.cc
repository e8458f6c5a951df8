#include "tests/e2e/sandbox.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/skip.h"

extern "C" __attribute__((weak)) void __sanitizer_print_stack_trace();

namespace fmsim::test {
namespace {

namespace fs = std::filesystem;

std::string read_path(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) FAIL("cannot read " << path);
    std::ostringstream text;
    text << file.rdbuf();
    return text.str();
}

Words split(const std::string& text, char separator) {
    Words parts;
    std::istringstream stream(text + separator);
    for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
    return parts;
}

int status_of(int how) { return WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how); }

Files comparable(Files files) {
    files.erase("report.html");
    std::string& summary = files.at("summary.json");
    summary.erase(summary.rfind("\"run\": {"));
    return files;
}

}  // namespace

Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Process::Process(const fs::path& folder, const Words& command, const std::function<void()>& prepare)
    : out_(::memfd_create("out", MFD_CLOEXEC)), err_(::memfd_create("err", MFD_CLOEXEC)), pid_(::fork()) {
    if (pid_ < 0) FAIL("cannot fork");
    ::setpgid(pid_, 0);  // In both processes, so that the group exists whichever runs first.
    if (pid_ > 0) return;
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    for (const int output : {out_, err_}) ::fcntl(output, F_SETFL, O_APPEND);
    ::dup2(out_, STDOUT_FILENO);
    ::dup2(err_, STDERR_FILENO);
    if (::chdir(folder.c_str()) != 0) ::_exit(126);
    if (prepare) prepare();
    std::vector<char*> words;
    for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    ::execvp(words[0], words.data());
    ::_exit(127);
}

Process::~Process() {
    if (running()) {
        ::kill(-pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }
    ::close(out_);
    ::close(err_);
}

bool Process::running() {
    if (int how = 0; status_ < 0 && ::waitpid(pid_, &how, WNOHANG) == pid_) status_ = status_of(how);
    return status_ < 0;
}

void Process::suspend() {
    ::kill(-pid_, SIGSTOP);
    siginfo_t change{};
    REQUIRE(::waitid(P_PID, static_cast<id_t>(pid_), &change, WSTOPPED | WEXITED | WNOWAIT) == 0);
    REQUIRE(change.si_code == CLD_STOPPED);
}

bool Process::runs_until(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
    while (running()) {
        if (condition()) return true;
        if (std::chrono::steady_clock::now() > deadline) FAIL("the process hangs");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return false;
}

Outcome Process::wait() {
    runs_until([] { return false; });
    const auto text = [](int output) { return read_path("/proc/self/fd/" + std::to_string(output)); };
    return {status_, text(out_), text(err_)};
}

Sandbox::Sandbox() {
    std::string path = fs::temp_directory_path() / "fmsim-test-XXXXXX";
    if (!::mkdtemp(path.data())) FAIL("cannot make " << path);
    root_ = path;
}

Sandbox::~Sandbox() {
    std::error_code ignored;
    fs::remove_all(root_, ignored);
}

void Sandbox::write(const std::string& name, const std::string& text) const {
    fs::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name, std::ios::binary) << text;
}

std::string Sandbox::read(const std::string& name) const { return read_path(root_ / name); }

void Sandbox::edit(const std::string& name, const std::string& from, const std::string& to) const {
    std::string text = read(name);
    write(name, text.replace(text.find(from), from.size(), to));
}

Process Sandbox::start(const Words& command, const std::function<void()>& prepare) const {
    return {root_, command, prepare};
}

Process Sandbox::start_fmsim(const Words& arguments, const std::function<void()>& prepare) const {
    return start(Words{FMSIM_COMMAND} + arguments, prepare);
}

Outcome Sandbox::fmsim(const Words& arguments, const std::function<void()>& prepare) const {
    return start_fmsim(arguments, prepare).wait();
}

Outcome Sandbox::succeed(const Words& arguments) const {
    Outcome outcome = fmsim(arguments);
    CAPTURE(arguments, outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
}

void Sandbox::fail(int status, const Words& arguments, const Words& words) const {
    const Outcome outcome = fmsim(arguments);
    CAPTURE(arguments, outcome.err);
    CHECK(outcome.status == status);
    for (const std::string& word : words) CHECK_THAT(outcome.err, ContainsSubstring(word));
}

std::vector<Row> Sandbox::table(const std::string& name) const {
    Words lines = split(read(name), '\n');
    lines.pop_back();
    const Words header = split(lines.at(0), ',');
    std::vector<Row> rows;
    for (std::size_t line = 1; line < lines.size(); ++line) {
        const Words cells = split(lines[line], ',');
        if (cells.size() != header.size()) FAIL(name << " has the row " << lines[line]);
        Row& row = rows.emplace_back();
        for (std::size_t column = 0; column < cells.size(); ++column) row[header[column]] = cells[column];
    }
    return rows;
}

Row Sandbox::summary(const std::string& folder) const { return flat_json(read(folder + "/summary.json")); }

Files Sandbox::files(const std::string& folder) const {
    Files files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root_ / folder)) {
        if (entry.is_regular_file()) files[entry.path().lexically_relative(root_ / folder)] = read_path(entry);
    }
    return files;
}

Words Sandbox::differences(const std::string& folder, const std::string& other) const {
    Files others = comparable(files(other));
    Words names;
    for (const auto& [name, bytes] : comparable(files(folder))) {
        const auto twin = others.extract(name);
        if (!twin || twin.mapped() != bytes) names.push_back(name);
    }
    for (const auto& [name, bytes] : others) names.push_back(name);
    return names;
}

Row flat_json(const std::string& text) {
    const nlohmann::json flat = nlohmann::json::parse(text).flatten();
    Row row;
    for (const auto& [key, value] : flat.items())
        row[key] = value.is_string() ? value.get<std::string>() : value.dump();
    return row;
}

std::string scenario(const std::string& name) { return FMSIM_SOURCE_DIR "/tests/e2e/scenarios/" + name + ".yaml"; }

bool installed(const std::string& program) {
    for (const std::string& folder : split(std::getenv("PATH"), ':')) {
        if (::access((fs::path(folder) / program).c_str(), X_OK) == 0) return true;
    }
    skip(program + " is not installed");
    return false;
}

Words mpirun(int ranks) {
    return {"env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
            "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_pml=ob1",
            "OMPI_MCA_btl=self,vader",
            // MPI's libraries leak, from modules that are unloaded before a suppression could name them.
            "ASAN_OPTIONS=detect_leaks=0", "mpirun", "-n", std::to_string(ranks)};
}

bool sanitized() { return __sanitizer_print_stack_trace != nullptr; }

}  // namespace fmsim::test
