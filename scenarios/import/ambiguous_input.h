#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

/// A file that can mean two things. The message names both.
class AmbiguousInput : public InputError {
public:
    AmbiguousInput(const Location& where, std::string_view cause, std::string settling_key, std::string_view about = {})
        : InputError(where, cause), key(std::move(settling_key)), attribute(about) {}

    std::string key;        ///< Of the scenario, by which the user says what is meant.
    std::string attribute;  ///< Of the file, if the doubt is about one.
};

}  // namespace fmsim::scenarios
