// Questions of our own to the script's interpreter.
#pragma once

#include <tcl.h>

#include <string>
#include <string_view>
#include <vector>

namespace fmsim::sim::ns2 {

/// Runs `body` as a procedure, and returns the list that it gives. The script's variables and the interpreter's result
/// stay as they are. Throws if it fails.
std::vector<std::string> ask(Tcl_Interp* tcl, std::string_view body, std::string_view argument = {});

inline Tcl_Obj* new_text(std::string_view text) { return Tcl_NewStringObj(text.data(), static_cast<int>(text.size())); }

inline std::string_view text_of(Tcl_Obj* value) {
    int length = 0;
    const char* const text = Tcl_GetStringFromObj(value, &length);
    return {text, static_cast<std::size_t>(length)};
}

/// Keeps a Tcl value alive.
class Value {
public:
    explicit Value(Tcl_Obj* value) : value_(value) { Tcl_IncrRefCount(value_); }
    Value(const Value&) = delete;
    ~Value() { Tcl_DecrRefCount(value_); }
    Tcl_Obj* get() const { return value_; }

private:
    Tcl_Obj* value_;
};

}  // namespace fmsim::sim::ns2
