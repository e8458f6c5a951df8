// Runs the command as a user would, in a temporary folder.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fmsim::test {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

/// Compared with this, a list that should be empty shows its names in a failure.
inline const Words no_files;

struct Outcome {
    int status;  ///< 128 plus the signal's number for a process that was killed.
    std::string out;
    std::string err;
};

/// A program in a process group of its own, which is killed if it outlives this.
class Process {
public:
    /// `prepare` runs in the new process, before the program.
    Process(const std::filesystem::path& folder, const Words& command, const std::function<void()>& prepare);
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    pid_t pid() const { return pid_; }
    bool running();
    /// Polls `condition`. False if the process ends first.
    bool runs_until(const std::function<bool()>& condition);
    /// Sends SIGSTOP to the group, and waits until the program has stopped. A SIGCONT that came sooner, while the
    /// program was still in `fork`, could leave the new child stopped.
    void suspend();
    Outcome wait();

private:
    int out_;
    int err_;
    pid_t pid_;
    int status_ = -1;
};

using Row = std::map<std::string, std::string>;
/// File names, relative to their folder, with their bytes.
using Files = std::map<std::string, std::string>;

class Sandbox {
public:
    Sandbox();
    ~Sandbox();
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;

    std::filesystem::path operator/(const std::string& name) const { return root_ / name; }
    bool has(const std::string& name) const { return std::filesystem::exists(root_ / name); }
    void write(const std::string& name, const std::string& text) const;
    std::string read(const std::string& name) const;
    /// Replaces the first `from` in a file, which must have one.
    void edit(const std::string& name, const std::string& from, const std::string& to) const;

    Process start(const Words& command, const std::function<void()>& prepare = {}) const;
    Process start_fmsim(const Words& arguments, const std::function<void()>& prepare = {}) const;
    Outcome fmsim(const Words& arguments, const std::function<void()>& prepare = {}) const;
    /// Requires the status 0.
    Outcome succeed(const Words& arguments) const;
    /// Requires the status, and a message that has each of `words`.
    void fail(int status, const Words& arguments, const Words& words) const;

    /// A CSV file without quoted cells.
    std::vector<Row> table(const std::string& name) const;
    /// The single values of a folder's summary.json, by JSON pointer, such as "/run/ranks".
    Row summary(const std::string& folder) const;
    Files files(const std::string& folder) const;
    /// The names of the files that differ or that only one folder has, leaving out what may depend on how a run went.
    Words differences(const std::string& folder, const std::string& other) const;

private:
    std::filesystem::path root_;
};

/// The single values of a JSON text, by JSON pointer.
Row flat_json(const std::string& text);
/// The path of tests/e2e/scenarios/NAME.yaml.
std::string scenario(const std::string& name);
/// Whether the program is on the PATH. If not, says that the test skips.
bool installed(const std::string& program);
/// What goes before a command to run it on so many ranks of this machine.
Words mpirun(int ranks);
/// Sanitizers reserve more address space than any limit leaves.
bool sanitized();

}  // namespace fmsim::test
