// fmsim._core: what the Python package needs of the libraries. fmsim/_core.pyi has the types.
//
// Paths and messages cross as bytes, since neither need be UTF-8.
#include <fmt/format.h>
#include <pybind11/pybind11.h>

#include <filesystem>

#include "fm/job/placement.h"
#include "scenarios/load/limits.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/results/provenance.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios::python {
namespace {

namespace fs = std::filesystem;
namespace py = pybind11;

py::bytes find_results(const std::string& folder) {
    const std::optional<fs::path> results = latest_results(folder);
    if (!results && has_unfinished_run(folder))
        throw InputError(fmt::format("the run in {} has not ended; fmsim resume continues it", folder));
    if (!results) throw InputError(folder + (fs::exists(folder) ? " holds no results" : " does not exist"));
    if (!summary_unless_damaged(*results))
        throw InputError(fmt::format("the results in {} are damaged; fmsim resume simulates them again", folder));
    return results->string();
}

void set_python_error(const char* type, const std::exception& error) {
    const py::object errors = py::module_::import("fmsim._errors");
    PyErr_SetObject(errors.attr(type).ptr(), errors.attr("message_of")(py::bytes(error.what())).ptr());
}

void translate(std::exception_ptr thrown) {
    try {
        std::rethrow_exception(std::move(thrown));
    } catch (const InputError& error) {
        set_python_error("InputError", error);
    } catch (const fs::filesystem_error& error) {
        errno = error.code().value();
        PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
    }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
    // Under srun or mpirun, the runs that each interpreter starts are its own, and do not join as one job.
    fm::reserve_inherited_places();
    py::register_local_exception_translator(translate);
    module.attr("VERSION") = std::string(fmsim_version());
    module.attr("MAX_NESTING") = limits::nesting;
    module.attr("MAX_SCENARIO_BYTES") = limits::scenario_bytes;
    module.def("find_results", find_results);
}

}  // namespace fmsim::scenarios::python
