#pragma once

#include <fmsim/fm/job.h>

#include <optional>
#include <string>
#include <vector>

#include "sim/adapters/held_output.h"
#include "sim/adapters/witness.h"
#include "sim/team.h"

namespace fmsim::sim::adapters {

/// Gives up the parallel attempt, from any rank at any time before the commit. `fmsim launch` then prints
/// "fmsim: running on one rank, because REASON" and starts the program again.
[[noreturn]] void fall_back(const std::string& reason);

/// Has `fmsim launch` print "fmsim: TEXT" if this run is the one that counts: once, however many ranks say it.
void note(const std::string& text);

/// Call it where the program's simulation begins. If the launch has other programs, they then start without this one,
/// and a program that has only one rank starts again without the adapter.
void announce_run();

/// Has `work` done when the program exits, just before the commit.
void before_commit_at_exit(void (*work)());

/// The frame that called the program's main, above all of its local variables.
const void* frame_above_main();

/// This process as a rank, from the adapter's first need of the others until the commit.
class Rank {
public:
    /// Joins the job on the first call. A process that was started as one rank gets a team of one.
    static Rank& get();
    static bool has_joined();

    /// Use it within guard().
    Team& team() { return team_; }
    fm::Endpoint& endpoint() { return job_.endpoint(); }

    /// Runs the adapter's own work Unheld. The program cannot catch our errors, so here they make the job fall back.
    template <class Work>
    auto guard(Work work) {
        const Unheld unheld;
        try {
            return work();
        } catch (const fm::JobFailed& failure) {
            leave(failure);
        } catch (const std::runtime_error& error) {
            fall_back(error.what());
        }
    }

    /// Gives every rank each one's `text`. It falls back unless all have come to the same `step`, which continues
    /// "rank 1 ...", as in "exits", and have so far written the same with Voice::alike.
    std::vector<std::string> meet(std::string_view step, std::string_view text = {});

    /// Forks a Witness on rank 0, once. It goes on from here, may use nothing but meet, and must run no node.
    void start_witness();
    bool is_witness() const { return witness_ && witness_->is_this_process(); }

    /// On all ranks together. Merges what was held back and writes it out, after which there is no falling back. It
    /// returns only on rank 0, which goes on as the plain program: its open files are the real ones, and its exit
    /// status is the job's. The other ranks exit. It is called when the program exits, if it has not been by then.
    void commit();
    /// The same, but it returns on every rank and leaves the job open. What the other ranks write is then dropped.
    void commit_and_go_on();
    /// On all ranks together, after commit_and_go_on. It returns only on rank 0.
    void close();

private:
    Rank();
    void commit(bool closes);
    [[noreturn]] static void leave(const fm::JobFailed& failure);
    friend void fall_back(const std::string& reason);

    fm::Job job_;
    Team team_;
    std::optional<Witness> witness_;
    bool closed_ = false;
};

}  // namespace fmsim::sim::adapters
