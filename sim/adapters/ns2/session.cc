#include "sim/adapters/ns2/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include "sim/adapters/ns2/ending.h"
#include "sim/adapters/ns2/tcl_values.h"
#include "sim/adapters/rank.h"

namespace fmsim::sim::ns2 {

Session* session = nullptr;

Session::Session(Tcl_Interp* tcl, Calls::Evaluate evaluate, Find find, bool streams)
    : world_(tcl),
      evaluate_(std::move(evaluate)),
      find_(find),
      calls_(world_, [this](std::string script) { run_script(std::move(script)); }) {
    if (streams || world_.peers.size() > 1) engine_.emplace(world_, calls_, streams);
}

void Session::begin_script() {
    in_script_ = true;
    world_.objects[world_.objects.find(world_.host.shared_generator())].role = Role::common;
    // Tcl would seed its rand() from each rank's clock.
    const auto now = [] { return std::to_string(std::chrono::system_clock::now().time_since_epoch().count()); };
    ask(world_.tcl, "expr {srand($argument)}", from_rank_0(now));
}

int Session::create(const char* name, std::string_view class_name, const Original& original) {
    Peers& peers = world_.peers;
    peers.witness(class_name);
    const ObjectId id = world_.objects.add(class_name);
    const Object& object = world_.objects[id];
    if (object.role == Role::unknown && in_script_)
        peers.refuse(fmt::format("the script uses {}, which is not known to keep to its own node", class_name));
    if (object.role == Role::link_delay && world_.placement) peers.refuse("the script makes a link during the run");
    if (world_.placement) engine_->check_class(object);
    if (object.role == Role::ttl_checker) new_checkers_.push_back(&object);

    const int status = on_all(id, original);
    if (status != TCL_OK) return status;
    world_.objects.set_address(id, find_(name));
    if (object.role == Role::scheduler) adopt_scheduler(*static_cast<Scheduler*>(object.address));
    return status;
}

void Session::adopt_scheduler(Scheduler& scheduler) {
    if (scheduler_) return world_.peers.refuse("the script makes two simulators");
    scheduler_ = &scheduler;
    if (!engine_) return;
    take_over(scheduler, {[](Scheduler* self) { session->engine().run(*self); },
                          [](Scheduler*, Event* event) { session->engine().cancel(*event); },
                          [](Scheduler*, Event* event) { session->engine().insert(*event); },
                          [](Scheduler*, std::int64_t uid) { return session->engine().find_script(uid); }});
}

int Session::destroy(const char* name, const Original& original) {
    const ObjectId id = world_.objects.find(find_(name));
    if (id == no_object) return original();
    world_.peers.witness(name);
    check_turn(id, Touch::of_state);
    if (engine_ && engine_->is_link_end(world_.objects[id].address))
        world_.peers.refuse("the script deletes a part of a link between ranks");
    if (world_.objects[id].address == scheduler_) {
        scheduler_ = nullptr;
        if (engine_) engine_->forget_events();
    }
    const int status = on_all(id, original);
    world_.objects.set_address(id, nullptr);
    return status;
}

int Session::command(const void* address, Words words, const Original& original) {
    const ObjectId id = world_.objects.find(address);
    if (id == no_object || words.empty()) return original();
    const Object& object = world_.objects[id];
    world_.peers.witness(object.address->name);
    for (const char* word : words) world_.peers.witness(word);
    if (in_script_ && is_beyond_us(object.class_name, words))
        world_.peers.refuse(fmt::format("the script calls `{}` of {}", words.front(), object.class_name));
    if (object.role == Role::scheduler) return command_scheduler(words, original);
    if (!world_.placement) return on_all(is_cut_here(object, words) ? no_object : id, original);

    join_arguments(id, words);
    if (object.role == Role::link_delay && words.front() == std::string_view("isDynamic"))
        if (const ObjectId end = world_.objects.find(static_cast<LinkDelay*>(object.address)->target); end != no_object)
            calls_.settle(end, object.site);
    check_turn(id, ignores_events(object.class_name, words) ? Touch::of_settings : Touch::of_state);
    if (object.site == no_site) return on_all(id, original);
    const Outcome outcome = on_owner(id, [&] {
        const int status = original();
        return Outcome{status, {Tcl_GetStringResult(world_.tcl)}};
    });
    if (!world_.is_mine(object.site)) Tcl_SetObjResult(world_.tcl, new_text(outcome.values.front()));
    return outcome.status;
}

/// Whether the pointer that this command stores need not tie two objects to one rank.
bool Session::is_cut_here(const Object& object, Words words) {
    const std::string_view command = words.front();
    // Only classes that we refuse ever follow it.
    if (object.role == Role::node) return command == "add-neighbor";
    if (object.role == Role::link_delay) return command == "target";
    // A link tells its far end to drop by way of its near end. A packet that would be dropped so is noticed as it
    // crosses.
    return command == "drop-target" && words.size() == 2 && std::erase(new_checkers_, &object) > 0;
}

int Session::command_scheduler(Words words, const Original& original) {
    const std::string_view command = words.front();
    if (command != "run" && command != "resume") return original();
    if (!has_run_) statics_.emplace(world_.host.static_memory());
    has_run_ = true;
    ++runs_under_way_;
    int status = TCL_OK;
    try {
        status = original();
    } catch (const std::runtime_error& error) {
        world_.peers.give_up(error.what());
    }
    --runs_under_way_;
    return status;
}

/// It must be known before a command runs where it is to run.
void Session::join_arguments(ObjectId id, Words words) {
    Objects& objects = world_.objects;
    if (objects[id].role == Role::common) return;
    for (const char* word : words.subspan(1)) {
        const ObjectId other = objects.find(find_(word));
        if (other == no_object || objects[other].role == Role::common) continue;
        if (objects[id].site != no_site)
            calls_.settle(other, objects[id].site);
        else if (objects[other].site != no_site)
            calls_.settle(id, objects[other].site);
    }
}

void Session::check_turn(ObjectId id, Touch touch) {
    if (!world_.placement || touch == Touch::of_settings) return;
    const Object& object = world_.objects[id];
    // Draws from the shared generator are checked one by one.
    const bool is_read_by_all = object.role == Role::common && object.address != world_.host.shared_generator();
    if (object.site == no_site ? is_read_by_all && engine_->order().is_any_ahead()
                               : engine_->order().is_ahead(world_.placement->rank(object)))
        world_.peers.refuse(fmt::format("a node's event runs Tcl that uses {} on another rank, which is further on",
                                        world_.objects.describe(id)));
}

Outcome Session::on_owner(ObjectId id, const std::function<Outcome()>& work) {
    const Object& object = world_.objects[id];
    return calls_.on(world_.placement->rank(object), [&] {
        const Scene scene(world_.stage, world_.output, {Mode::leading, object.site, id});
        return work();
    });
}

int Session::on_all(ObjectId id, const Original& original) {
    const Scene scene(world_.stage, world_.output, {Mode::together, no_site, id});
    return original();
}

int Session::bind(const void* object, const Original& original) {
    const ObjectId id = world_.objects.find(object);
    // While an object is being made, it is the subject already.
    return id == no_object ? original() : on_all(id, original);
}

void Session::read(ObjectId id, const char* variable, const Original& original) {
    const Object& object = world_.objects[id];
    if (!world_.placement || object.site == no_site) return void(original());
    check_turn(id, is_setting(object.class_name, variable) ? Touch::of_settings : Touch::of_state);
    const Outcome outcome = on_owner(id, [&] {
        original();
        const char* const value = Tcl_GetVar2(world_.tcl, variable, nullptr, 0);
        return Outcome{TCL_OK, {value ? value : ""}};
    });
    if (!world_.is_mine(object.site)) Tcl_SetVar2(world_.tcl, variable, nullptr, outcome.values.front().c_str(), 0);
}

void Session::write(ObjectId id, const char* variable, const Original& original) {
    if (const char* const value = Tcl_GetVar2(world_.tcl, variable, nullptr, 0)) world_.peers.witness(value);
    check_turn(id, Touch::of_state);
    if (world_.objects[id].site == no_site) return void(on_all(id, original));
    on_owner(id, [&] { return Outcome{original()}; });
}

void Session::evaluate(const char* script) {
    if (world_.stage.mode == Mode::together) return run_script(script);
    // Other scripts may run first, and overwrite ns-2's buffer.
    const std::string copy = script;
    if (world_.stage.mode == Mode::leading) return calls_.evaluate(copy);
    engine_->in_turn([&] { calls_.evaluate(copy); });
}

void Session::run_script(std::string script) {
    const std::string_view outer = std::exchange(running_script_, script);
    const Scene scene(world_.stage, world_.output, {});
    evaluate_(script);
    running_script_ = outer;
}

void Session::found(const void* address) {
    Objects& objects = world_.objects;
    const Stage& stage = world_.stage;
    const ObjectId id = objects.find(address);
    if (id == no_object || id == stage.subject || objects[id].role == Role::common) return;
    if (stage.mode != Mode::together) {
        const Site site = stage.site;
        if (objects[id].site != no_site) return calls_.settle(id, site);
        if (stage.mode == Mode::leading) return calls_.claim(id, site);
        return engine_->in_turn([&] { calls_.claim(id, site); });
    }
    if (stage.subject == no_object || objects[stage.subject].role == Role::common) return;
    if (objects[id].site == no_site && objects[stage.subject].site == no_site)
        return objects.connect(stage.subject, id);
    world_.peers.refuse(fmt::format("{} gets hold of {} during the run, in a way that cannot be followed",
                                    objects.describe(stage.subject), objects.describe(id)));
}

std::string Session::from_rank_0(const std::function<std::string()>& find) {
    if (!in_script_ || world_.stage.mode != Mode::together) return find();
    return calls_.on(0, [&] { return Outcome{TCL_OK, {find()}}; }).values.front();
}

void Session::commit_if_ending() {
    if (world_.peers.committed() || !has_run_ || (engine_ && engine_->order().is_any_ahead())) return;
    if (runs_under_way_ == 0 || (scheduler_ && scheduler_->halted) || must_end(world_.tcl, running_script_)) commit();
}

bool Session::commit_if_possible() {
    // One rank has nothing to fall back on, and comes here at the same point as several do.
    if (world_.peers.size() > 1) {
        const auto ends = [&](std::string_view script) { return must_end(world_.tcl, script); };
        if (!has_run_ || engine_->order().is_any_ahead()) return false;
        if (!engine_->is_idle() && std::ranges::none_of(engine_->scripts_before_events(), ends)) return false;
    }
    commit();
    return true;
}

void Session::commit() {
    has_run_ ? check_statics() : world_.peers.refuse("the script ends without running a simulation");
    if (engine_) committed_at_ = engine_->order().time;
    if (engine_ && engine_->used_streams())
        adapters::note(
            "each node drew from a random stream of its own: the results differ from those of plain ns, but "
            "are the same on any number of ranks");
    world_.peers.commit();
}

void Session::check_statics() {
    if (const auto variable = statics_->changed_variable())
        world_.peers.refuse("the run changes " + *variable + ", which ranks do not share");
}

void Session::end() {
    if (!world_.peers.committed())
        commit();
    else if (has_run_ && engine_ && engine_->order().time != committed_at_)
        check_statics();
    world_.peers.leave();
}

}  // namespace fmsim::sim::ns2
