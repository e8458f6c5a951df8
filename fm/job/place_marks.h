// A launcher tells a process its place in a job through variables, which all that the process starts inherit. A shell
// or a debugger in between has to pass the place on, and a rank must not. So a rank marks its place, where its
// descendants can see that. A place is named by a short text of letters and digits.
#pragma once

#include <string>

namespace fmsim::fm {

/// Marks a place as this process's, for as long as it lives.
void take_place(const std::string& place);
/// Whether a process that this one descends from has taken it.
bool taken_by_ancestor(const std::string& place);

/// Marks a place as one that this process is able to take.
void reserve_place(const std::string& place) noexcept;
/// If an ancestor has reserved the place, it counts as taken from now on.
void respect_reservation(const std::string& place);

}  // namespace fmsim::fm
