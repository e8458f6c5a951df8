#include "sim/adapters/ns2/outside.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "sim/adapters/held_output.h"
#include "sim/adapters/ns2/session.h"
#include "sim/adapters/ns2/tcl_values.h"

namespace fmsim::sim::ns2 {
namespace {

/// One use of a command that was taken over.
struct Call {
    const Tcl_CmdInfo& original;
    Tcl_Interp* tcl;
    std::span<Tcl_Obj* const> words;

    int run() const {
        return original.objProc(original.objClientData, tcl, static_cast<int>(words.size()), words.data());
    }
    std::string_view word(std::size_t index) const { return index < words.size() ? text_of(words[index]) : ""; }
};

using Treatment = int(const Call&);

std::string error_code(Tcl_Interp* tcl) {
    // To ask begins the error's stack trace, which would then be worded differently.
    const Tcl_InterpState before = Tcl_SaveInterpState(tcl, TCL_ERROR);
    const Value options(Tcl_GetReturnOptions(tcl, TCL_ERROR)), key(new_text("-errorcode"));
    Tcl_Obj* code = nullptr;
    Tcl_DictObjGet(nullptr, options.get(), key.get(), &code);
    std::string text(code ? text_of(code) : "NONE");
    Tcl_RestoreInterpState(tcl, before);
    return text;
}

int on_rank_0(const Call& call) {
    const Outcome outcome = session->calls().on(0, [&] {
        Outcome own{call.run()};
        own.values.emplace_back(text_of(Tcl_GetObjResult(call.tcl)));
        if (own.status == TCL_ERROR) own.values.push_back(error_code(call.tcl));
        return own;
    });
    if (session->world().peers.rank() != 0) {
        Tcl_SetObjResult(call.tcl, new_text(outcome.values.front()));
        if (outcome.status == TCL_ERROR) Tcl_SetObjErrorCode(call.tcl, new_text(outcome.values.back()));
    }
    return outcome.status;
}

/// For what may need the files as plain ns would have left them by now. Unless the run is ending, rank 0 still holds
/// them back, and falls back if it comes to matter.
int on_real_files(const Call& call) {
    session->commit_if_ending();
    return on_rank_0(call);
}

/// For what reads a file and also changes the interpreter. Other ranks wait until rank 0 has written it.
int on_every_rank(const Call& call) {
    session->commit_if_ending();
    session->from_rank_0([] { return ""; });
    return call.run();
}

int start_program(const Call& call) {
    Peers& peers = session->world().peers;
    session->commit_if_ending();
    if (!peers.committed() && adapters::is_holding() && !session->commit_if_possible())
        peers.give_up(fmt::format("the script runs `{}` before the run is sure to end", call.word(1)));
    return on_rank_0(call);
}

bool is_plain_file_name(Tcl_Obj* word) {
    const std::string_view name = text_of(word);
    return !name.empty() && !name.starts_with('-') && name.find_first_of("<>|&~") == std::string_view::npos &&
           std::ranges::all_of(name, [](unsigned char letter) { return letter < 0x80; });
}

/// Many scripts begin with `exec rm -f FILE...`. A removal can be held back, as a process cannot.
int execute(const Call& call) {
    Peers& peers = session->world().peers;
    session->commit_if_ending();
    if (peers.committed() || !adapters::is_holding() || call.word(1) != "rm" || call.word(2) != "-f" ||
        !std::ranges::all_of(call.words.subspan(3), is_plain_file_name))
        return start_program(call);
    session->from_rank_0([&] {
        for (Tcl_Obj* name : call.words.subspan(3))
            if (::unlink(Tcl_GetString(name)) != 0 && errno != ENOENT)
                peers.give_up(fmt::format("the script cannot remove {}", text_of(name)));
        return "";
    });
    return TCL_OK;
}

int open_channel(const Call& call) {
    const bool only_writes = call.word(2) == "w" || call.word(2) == "a";
    Treatment* const treatment = call.word(1).starts_with('|') ? start_program
                                 : only_writes                 ? on_rank_0
                                                               : on_real_files;
    const int status = treatment(call);
    if (status == TCL_OK) session->world().output.opened(Tcl_GetStringResult(call.tcl));
    return status;
}

int close_channel(const Call& call) {
    if (call.words.size() == 2) session->world().output.closed(std::string(call.word(1)));
    return on_rank_0(call);
}

int read_channel(const Call& call) {
    return call.word(1) == "stdin" || call.word(2) == "stdin" ? on_real_files(call) : on_rank_0(call);
}

/// The line may go into a variable that is bound to an object's member, which all ranks must write together.
int get_line(const Call& call) {
    if (call.words.size() != 3) return read_channel(call);
    const Value scratch(new_text("::tcl::fmsim_line"));
    const std::vector words{call.words[0], call.words[1], scratch.get()};
    if (read_channel({call.original, call.tcl, words}) != TCL_OK) return TCL_ERROR;
    const std::string line =
        session->from_rank_0([&] { return std::string(text_of(Tcl_ObjGetVar2(call.tcl, scratch.get(), nullptr, 0))); });
    return Tcl_ObjSetVar2(call.tcl, call.words[2], nullptr, new_text(line), TCL_LEAVE_ERR_MSG) ? TCL_OK : TCL_ERROR;
}

int exit_script(const Call& call) {
    int status = 0;
    if (call.words.size() == 1 ||
        (call.words.size() == 2 && Tcl_GetIntFromObj(nullptr, call.words[1], &status) == TCL_OK))
        session->end();
    return call.run();
}

int refuse(const Call& call) {
    session->world().peers.refuse(fmt::format("the script uses Tcl's `{}`", call.word(0)));
    return call.run();
}

/// Tcl's own library asks `interp` about this interpreter.
int refuse_new_interpreter(const Call& call) { return call.word(1).starts_with("cr") ? refuse(call) : call.run(); }

struct TakenOver {
    Tcl_CmdInfo original;
    Treatment* treatment;
};

int run_taken_over(ClientData data, Tcl_Interp* tcl, int count, Tcl_Obj* const* words) {
    const auto& command = *static_cast<const TakenOver*>(data);
    try {
        return command.treatment({command.original, tcl, {words, static_cast<std::size_t>(count)}});
    } catch (const std::runtime_error& error) {
        session->world().peers.give_up(error.what());
    }
}

}  // namespace

void take_over_outside_commands(Tcl_Interp* tcl) {
    static auto* const taken_over = new std::deque<TakenOver>;
    // Some are both a command and part of `chan`, and some only one of them.
    const auto treat = [&](Treatment* treatment, std::initializer_list<std::string_view> spaces,
                           std::initializer_list<std::string_view> names) {
        for (const std::string_view space : spaces)
            for (const std::string_view name : names) {
                const std::string whole = fmt::format("{}::{}", space, name);
                Tcl_CmdInfo command{};
                if (!Tcl_GetCommandInfo(tcl, whole.c_str(), &command)) continue;
                command.objClientData = &taken_over->emplace_back(TakenOver{command, treatment});
                command.objProc = run_taken_over;
                Tcl_SetCommandInfo(tcl, whole.c_str(), &command);
            }
    };
    const std::initializer_list<std::string_view> global{""}, channels{"", "::tcl::chan"}, files{"::tcl::file"};
    treat(on_rank_0, channels,
          {"puts", "flush", "eof", "seek", "tell", "fconfigure", "fblocked", "blocked", "fcopy", "copy", "pending",
           "names", "truncate", "pid"});
    treat(close_channel, channels, {"close"});
    treat(read_channel, channels, {"read"});
    treat(get_line, channels, {"gets"});
    treat(open_channel, global, {"open"});
    treat(execute, global, {"exec"});
    treat(on_real_files, global, {"glob"});
    treat(on_real_files, files,
          {"atime", "attributes", "copy", "delete", "executable", "exists", "isdirectory", "isfile", "link", "mkdir",
           "mtime", "owned", "readable", "readlink", "rename", "size", "type", "writable"});
    treat(on_rank_0, files, {"channels"});
    // TclCL has put a procedure in the place of `source`.
    treat(on_every_rank, global, {"source.orig", "cd"});
    treat(on_every_rank, files, {"stat", "lstat"});
    treat(exit_script, global, {"exit"});
    treat(refuse, channels, {"socket", "load", "vwait", "fileevent", "event", "create", "push", "pipe"});
    treat(refuse, files, {"tempfile"});
    treat(refuse_new_interpreter, global, {"interp"});
}

}  // namespace fmsim::sim::ns2
