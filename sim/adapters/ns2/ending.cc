#include "sim/adapters/ns2/ending.h"

#include <algorithm>
#include <string>
#include <vector>

#include "sim/adapters/ns2/tcl_values.h"

namespace fmsim::sim::ns2 {
namespace {

/// The bodies of the procedures and OTcl methods that are running, the outermost first.
constexpr std::string_view running_bodies = R"(
    set bodies {}
    for {set level 1} {$level < [info level]} {incr level} {
        if {[uplevel #$level {expr {[info exists self] && [info exists class] && [info exists proc]}}]} {
            lassign [uplevel #$level {list $self $class $proc}] object owner method
            if {[info commands $owner] ne "" && [$owner info instprocs $method] ne ""} {
                lappend bodies [$owner info instbody $method]
            } elseif {[info commands $object] ne "" && [$object info procs $method] ne ""} {
                lappend bodies [$object info body $method]
            }
        } elseif {[info procs [set name [lindex [info level $level] 0]]] eq $name} {
            lappend bodies [info body $name]
        }
    }
    return $bodies)";

constexpr std::string_view body_of_procedure = R"(if {$argument in [info procs]} { list [info body $argument] })";

/// How far calls are followed from a running body.
constexpr int most_calls = 2;

struct Command {
    std::string_view text;
    std::vector<std::string_view> words;
};

/// Those at the top level, as far as they parse.
std::vector<Command> commands_in(std::string_view script) {
    std::vector<Command> commands;
    for (Tcl_Parse parse; !script.empty();) {
        if (Tcl_ParseCommand(nullptr, script.data(), static_cast<int>(script.size()), 0, &parse) != TCL_OK) break;
        Command command{{parse.commandStart, static_cast<std::size_t>(parse.commandSize)}};
        for (const Tcl_Token* word = parse.tokenPtr; std::ssize(command.words) < parse.numWords;
             word += word->numComponents + 1)
            command.words.emplace_back(word->start, word->size);
        script.remove_prefix(parse.commandStart + parse.commandSize - script.data());
        Tcl_FreeParse(&parse);
        if (!command.words.empty()) commands.push_back(std::move(command));
    }
    return commands;
}

bool ends(Tcl_Interp* tcl, std::string_view body, int calls_left) {
    for (const auto& [text, words] : commands_in(body)) {
        if (words[0] == "exit" || (words.size() == 2 && words[1] == "halt")) return true;
        if (calls_left > 0)
            for (const std::string& called : ask(tcl, body_of_procedure, words[0]))
                if (ends(tcl, called, calls_left - 1)) return true;
        if (text.find("return") != std::string_view::npos) return false;
    }
    return false;
}

}  // namespace

bool must_end(Tcl_Interp* tcl, std::string_view script) {
    // ns-2 gives it an event's error, and it exits unless the script has replaced it.
    if (!ends(tcl, "tkerror", 1)) return false;
    std::vector<std::string> bodies = ask(tcl, running_bodies);
    bodies.emplace(bodies.begin(), script);
    for (const std::string& body : bodies) {
        if (ends(tcl, body, most_calls)) return true;
        // An error further in would skip the `exit`, and the run would go on.
        if (body.find("catch") != std::string::npos) return false;
    }
    return false;
}

}  // namespace fmsim::sim::ns2
