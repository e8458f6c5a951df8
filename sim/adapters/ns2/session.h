#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sim/adapters/ns2/calls.h"
#include "sim/adapters/ns2/engine.h"
#include "sim/adapters/ns2/statics.h"
#include "sim/adapters/ns2/world.h"

namespace fmsim::sim::ns2 {

/// One rank of a script. It stands between Tcl and ns-2's C++ objects, and takes each call to where it must run.
class Session {
public:
    using Words = std::span<const char* const>;
    /// What plain ns would do. Returns Tcl's status.
    using Original = std::function<int()>;
    using Find = TclObject* (*)(const char* name);

    /// `evaluate` and `find` are ns-2's own ways to run a script and to look up an object.
    Session(Tcl_Interp* tcl, Calls::Evaluate evaluate, Find find, bool streams);

    /// ns-2 has set itself up, and the user's script follows.
    void begin_script();

    // Tcl calls C++. `words` start with the name of the command.
    int create(const char* name, std::string_view class_name, const Original& original);
    int destroy(const char* name, const Original& original);
    int command(const void* object, Words words, const Original& original);
    /// Tcl binds variables of this object to its members.
    int bind(const void* object, const Original& original);
    void read(ObjectId id, const char* variable, const Original& original);
    void write(ObjectId id, const char* variable, const Original& original);

    // C++ calls Tcl.
    void evaluate(const char* script);
    void found(const void* object);

    /// A value that all ranks must share, though each could find one of its own.
    std::string from_rank_0(const std::function<std::string()>& find);

    /// Lets rank 0 write what it has held back, if no node's event can follow.
    void commit_if_ending();
    /// For what cannot wait: it also looks at the scripts that are to come. Returns whether it has committed.
    bool commit_if_possible();
    /// The script exits. This returns only on rank 0.
    void end();

    World& world() { return world_; }
    Calls& calls() { return calls_; }
    Engine& engine() { return *engine_; }

private:
    enum class Touch { of_settings, of_state };

    void adopt_scheduler(Scheduler& scheduler);
    bool is_cut_here(const Object& object, Words words);
    int command_scheduler(Words words, const Original& original);
    void join_arguments(ObjectId id, Words words);
    /// Refuses if the object's rank has run events that should have seen this touch, or that it should not see.
    void check_turn(ObjectId id, Touch touch);
    Outcome on_owner(ObjectId id, const std::function<Outcome()>& work);
    int on_all(ObjectId id, const Original& original);
    void run_script(std::string script);
    void commit();
    void check_statics();

    World world_;
    Calls::Evaluate evaluate_;
    Find find_;
    Calls calls_;
    /// None where plain ns-2 is wanted, with only its output held back.
    std::optional<Engine> engine_;
    std::optional<StaticsWatch> statics_;
    const Scheduler* scheduler_ = nullptr;
    /// The TTL checkers that have not been told where to drop yet.
    std::vector<const Object*> new_checkers_;
    std::string_view running_script_;
    double committed_at_ = 0;  ///< In simulated seconds.
    bool in_script_ = false;
    bool has_run_ = false;
    int runs_under_way_ = 0;
};

/// Null until ns-2 starts its interpreter.
extern Session* session;

}  // namespace fmsim::sim::ns2
