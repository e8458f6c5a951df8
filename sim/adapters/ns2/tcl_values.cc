#include "sim/adapters/ns2/tcl_values.h"

#include <fmt/format.h>

#include <array>
#include <span>
#include <stdexcept>

namespace fmsim::sim::ns2 {

std::vector<std::string> ask(Tcl_Interp* tcl, std::string_view body, std::string_view argument) {
    const Value apply(new_text("::apply")), procedure(new_text(fmt::format("argument {{{}}}", body))),
        value(new_text(argument));
    const std::array words{apply.get(), procedure.get(), value.get()};
    const Tcl_InterpState before = Tcl_SaveInterpState(tcl, TCL_OK);
    int count = 0;
    Tcl_Obj** items = nullptr;
    if (Tcl_EvalObjv(tcl, words.size(), words.data(), 0) != TCL_OK ||
        Tcl_ListObjGetElements(tcl, Tcl_GetObjResult(tcl), &count, &items) != TCL_OK) {
        const std::string error = Tcl_GetStringResult(tcl);
        Tcl_RestoreInterpState(tcl, before);
        throw std::runtime_error("the script's objects are not as ns-2 makes them: " + error);
    }
    std::vector<std::string> list;
    for (Tcl_Obj* item : std::span(items, count)) list.emplace_back(text_of(item));
    Tcl_RestoreInterpState(tcl, before);
    return list;
}

}  // namespace fmsim::sim::ns2
