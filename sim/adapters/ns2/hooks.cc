// The functions of Tcl and TclCL that the module replaces. ns-2's own are in the executable, and cannot be replaced;
// but all that passes between it and a script goes through these.
#include <sys/stat.h>
#include <sys/time.h>
#include <tcl.h>
#include <unistd.h>
#include <ext/stdio_sync_filebuf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <stdexcept>

#include "fm/job/environment.h"
#include "sim/adapters/ns2/outside.h"
#include "sim/adapters/ns2/session.h"
#include "sim/adapters/rank.h"
#include "sim/adapters/replace.h"

namespace fmsim::sim::ns2 {
namespace {

/// OTcl gives a method its object twice, its class, its name, and then the arguments.
constexpr int object_word = 0, class_word = 2, first_argument = 4;

Tcl_AppInitProc* initialise_ns = nullptr;
/// TclCL's one object of the class Tcl.
void* tclcl = nullptr;

/// One of Tcl's variables that stands for a member of a C++ object.
struct Binding {
    ObjectId object;
    ClientData variable;
    Tcl_VarTraceProc* trace;
};

char* trace_binding(ClientData data, Tcl_Interp* tcl, const char* name, const char* index, int flags) {
    const Binding binding = *static_cast<Binding*>(data);
    const auto original = [&] {
        binding.trace(binding.variable, tcl, name, index, flags);
        return TCL_OK;
    };
    if (flags & TCL_TRACE_WRITES) {
        session->write(binding.object, name, original);
    } else if (flags & TCL_TRACE_READS) {
        session->read(binding.object, name, original);
    } else {
        original();
        if (flags & TCL_TRACE_DESTROYED) delete static_cast<Binding*>(data);
    }
    return nullptr;
}

/// For what changes the interpreter on one rank alone.
void refuse_unless_together(const char* reason) {
    if (session && session->world().stage.mode != Mode::together) session->world().peers.refuse(reason);
}

}  // namespace

// TclClass::create_shadow
FMSIM_REPLACE(_ZN8TclClass13create_shadowEPvP10Tcl_InterpiPPKc, int, void* data, Tcl_Interp* tcl, int count,
              const char** words) {
    const auto original = [&] {
        return FMSIM_ORIGINAL(_ZN8TclClass13create_shadowEPvP10Tcl_InterpiPPKc)(data, tcl, count, words);
    };
    return session ? session->create(words[object_word], words[class_word], original) : original();
}

// TclClass::delete_shadow
FMSIM_REPLACE(_ZN8TclClass13delete_shadowEPvP10Tcl_InterpiPPKc, int, void* data, Tcl_Interp* tcl, int count,
              const char** words) {
    const auto original = [&] {
        return FMSIM_ORIGINAL(_ZN8TclClass13delete_shadowEPvP10Tcl_InterpiPPKc)(data, tcl, count, words);
    };
    return session ? session->destroy(words[object_word], original) : original();
}

// TclClass::dispatch_cmd
FMSIM_REPLACE(_ZN8TclClass12dispatch_cmdEPvP10Tcl_InterpiPPKc, int, void* object, Tcl_Interp* tcl, int count,
              const char** words) {
    const auto original = [&] {
        return FMSIM_ORIGINAL(_ZN8TclClass12dispatch_cmdEPvP10Tcl_InterpiPPKc)(object, tcl, count, words);
    };
    return session ? session->command(object, {words + first_argument, words + count}, original) : original();
}

// TclClass::dispatch_instvar
FMSIM_REPLACE(_ZN8TclClass16dispatch_instvarEPvP10Tcl_InterpiPPKc, int, void* object, Tcl_Interp* tcl, int count,
              const char** words) {
    const auto original = [&] {
        return FMSIM_ORIGINAL(_ZN8TclClass16dispatch_instvarEPvP10Tcl_InterpiPPKc)(object, tcl, count, words);
    };
    return session ? session->bind(object, original) : original();
}

// TracedVarTcl::catch_var
FMSIM_REPLACE(_ZN12TracedVarTcl9catch_varEPvP10Tcl_InterpPKcS4_i, char*, void* data, Tcl_Interp* tcl, const char* name,
              const char* index, int flags) {
    if (session && session->world().placement && (flags & TCL_TRACE_WRITES))
        session->world().peers.refuse("the script has an object trace a variable of Tcl's");
    return FMSIM_ORIGINAL(_ZN12TracedVarTcl9catch_varEPvP10Tcl_InterpPKcS4_i)(data, tcl, name, index, flags);
}

// Tcl::lookup
FMSIM_REPLACE(_ZN3Tcl6lookupEPKc, TclObject*, void* self, const char* name) {
    TclObject* const object = FMSIM_ORIGINAL(_ZN3Tcl6lookupEPKc)(self, name);
    if (session && object) session->found(object);
    return object;
}

// Tcl::eval, in which evalc and evalf end too.
FMSIM_REPLACE(_ZN3Tcl4evalEPc, void, void* self, char* script) {
    session ? session->evaluate(script) : FMSIM_ORIGINAL(_ZN3Tcl4evalEPc)(self, script);
}

FMSIM_REPLACE(Tcl_TraceVar2, int, Tcl_Interp* tcl, const char* name, const char* index, int flags,
              Tcl_VarTraceProc* trace, ClientData data) {
    // InstVar::catch_var
    static void* const of_members = dlsym(RTLD_DEFAULT, "_ZN7InstVar9catch_varEPvP10Tcl_InterpPKcS4_i");
    if (session && reinterpret_cast<void*>(trace) == of_members && session->world().stage.subject != no_object) {
        data = new Binding{session->world().stage.subject, data, trace};
        trace = trace_binding;
    }
    return FMSIM_ORIGINAL(Tcl_TraceVar2)(tcl, name, index, flags, trace, data);
}

FMSIM_REPLACE(Tcl_Eval, int, Tcl_Interp* tcl, const char* script) {
    refuse_unless_together("a node's object binds a variable of Tcl's during the run");
    return FMSIM_ORIGINAL(Tcl_Eval)(tcl, script);
}

FMSIM_REPLACE(Tcl_AddErrorInfo, void, Tcl_Interp* tcl, const char* message) {
    refuse_unless_together("a command to a node's object fails during the run");
    FMSIM_ORIGINAL(Tcl_AddErrorInfo)(tcl, message);
}

FMSIM_REPLACE(Tcl_GetChannel, Tcl_Channel, Tcl_Interp* tcl, const char* name, int* mode) {
    if (!session || session->world().peers.size() == 1 || !Host::owns_code(__builtin_return_address(0)))
        return FMSIM_ORIGINAL(Tcl_GetChannel)(tcl, name, mode);
    if (mode) *mode = TCL_WRITABLE;
    const Tcl_Channel token = session->world().output.token(name);
    if (!token) Tcl_SetObjResult(tcl, Tcl_ObjPrintf("can not find channel named \"%s\"", name));
    return token;
}

FMSIM_REPLACE(Tcl_Write, int, Tcl_Channel channel, const char* text, int length) {
    if (!Output::is_token(channel)) return FMSIM_ORIGINAL(Tcl_Write)(channel, text, length);
    const std::size_t bytes = length < 0 ? std::strlen(text) : length;
    session->world().output.write(channel, {text, bytes});
    return static_cast<int>(bytes);
}

FMSIM_REPLACE(Tcl_Flush, int, Tcl_Channel channel) {
    if (!Output::is_token(channel)) return FMSIM_ORIGINAL(Tcl_Flush)(channel);
    session->world().output.flush(channel);
    return TCL_OK;
}

// Tcl seeks the end of a file that it opens to append to, for no purpose, and that end may be held back.
FMSIM_REPLACE(Tcl_Seek, Tcl_WideInt, Tcl_Channel channel, Tcl_WideInt offset, int whence) {
    const bool is_being_opened =
        offset == 0 && whence == SEEK_END && session && !Tcl_IsChannelRegistered(session->world().tcl, channel);
    return is_being_opened && adapters::is_holding() ? 0 : FMSIM_ORIGINAL(Tcl_Seek)(channel, offset, whence);
}

FMSIM_REPLACE(fflush, int, std::FILE* stream) {
    return session && session->world().output.flush(stream) ? 0 : FMSIM_ORIGINAL(fflush)(stream);
}

// `ns-random 0` and `seed 0` seed a generator from it.
FMSIM_REPLACE(gettimeofday, int, timeval* now, void* zone) {
    const int status = FMSIM_ORIGINAL(gettimeofday)(now, zone);
    if (session && Host::owns_code(__builtin_return_address(0))) {
        const auto own = [&] { return std::string(reinterpret_cast<const char*>(now), sizeof *now); };
        std::memcpy(now, session->from_rank_0(own).data(), sizeof *now);
    }
    return status;
}

namespace {

int initialise(Tcl_Interp* tcl) {
    try {
        // Tcl::instance_
        tclcl = dlsym(RTLD_DEFAULT, "_ZN3Tcl9instance_E");
        const auto evaluate = [](std::string script) { FMSIM_ORIGINAL(_ZN3Tcl4evalEPc)(tclcl, script.data()); };
        const auto find = [](const char* name) { return FMSIM_ORIGINAL(_ZN3Tcl6lookupEPKc)(tclcl, name); };
        // Never destroyed: Tcl still calls the hooks as the process exits.
        session = new Session(tcl, evaluate, find, std::getenv("FMSIM_NS2_STREAMS") != nullptr);
        if (initialise_ns(tcl) != TCL_OK) return TCL_ERROR;
        take_over_outside_commands(tcl);
        session->begin_script();
        return TCL_OK;
    } catch (const std::runtime_error& error) {
        adapters::fall_back(error.what());
    }
}

/// ns-2 prints through C's buffer and Tcl prints past it, so the buffer decides the order of their lines.
void buffer_as_plain_ns() {
    struct stat output = {};
    if (::fstat(STDOUT_FILENO, &output) != 0) return;
    const std::size_t bytes = output.st_blksize > 0 ? std::min<std::size_t>(output.st_blksize, BUFSIZ) : BUFSIZ;
    const int mode = ::isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF;
    const adapters::Unheld unheld;
    static std::array<char, BUFSIZ> buffer;
    std::setvbuf(stdout, buffer.data(), mode, bytes);
    std::cout.rdbuf(new __gnu_cxx::stdio_sync_filebuf<char>(stdout));
}

/// What the script starts, such as awk, is no rank.
void leave_preload() {
    const std::string preloaded = fm::variable("LD_PRELOAD").value_or("");
    const std::size_t ours = preloaded.find(':');
    ours == std::string::npos ? ::unsetenv("LD_PRELOAD") : ::setenv("LD_PRELOAD", &preloaded[ours + 1], 1);
}

[[gnu::constructor]] void load() { adapters::start_holding(); }

}  // namespace

FMSIM_REPLACE(Tcl_MainEx, void, int count, char** words, Tcl_AppInitProc* initialiser, Tcl_Interp* tcl) {
    initialise_ns = initialiser;
    adapters::is_holding() ? buffer_as_plain_ns() : leave_preload();
    FMSIM_ORIGINAL(Tcl_MainEx)(count, words, initialise, tcl);
}

}  // namespace fmsim::sim::ns2
