#include "scenarios/python/errors.h"

#include <cerrno>
#include <filesystem>

#include "scenarios/text/input_error.h"

namespace fmsim::scenarios::python {
namespace {

namespace py = pybind11;

// Never released: static destructors run after the interpreter has gone.
py::handle input_error, run_error;

/// Runs no Python code, during which an exiting interpreter could end the thread.
void translate(std::exception_ptr thrown) {
    const auto raise = [](py::handle type, const std::exception& error) {
        PyErr_SetObject(type.ptr(), message_of(error.what()).ptr());
    };
    try {
        std::rethrow_exception(std::move(thrown));
    } catch (const py::builtin_exception& error) {
        error.set_error();
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    } catch (const InputError& error) {
        raise(input_error, error);
    } catch (const std::logic_error& error) {
        raise(PyExc_RuntimeError, error);
    } catch (const std::filesystem::filesystem_error& error) {
        errno = error.code().value();
        PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
    } catch (const std::exception& error) {
        raise(run_error, error);
    }
}

}  // namespace

py::str message_of(std::string text) {
    const std::string file = std::string(dict_file) + ':';
    // A sweep puts the name of a run before the place.
    const std::size_t begin = text.find(file);
    if (begin == 0 || (begin != text.npos && text.compare(begin - 1, 1, " ") == 0)) {
        const std::size_t numbers = begin + file.size(), end = text.find_first_not_of("0123456789:", numbers);
        if (end != text.npos && end > numbers && text[end] == ' ') text.erase(begin, end + 1 - begin);
    }
    PyObject* const decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
    if (!decoded) throw py::error_already_set();
    return py::reinterpret_steal<py::str>(decoded);
}

void translate_exceptions() {
    const py::module_ errors = py::module_::import("fmsim._errors");
    input_error = py::object(errors.attr("InputError")).release();
    run_error = py::object(errors.attr("RunError")).release();
    py::register_local_exception_translator(translate);
}

}  // namespace fmsim::scenarios::python
