// Which of ns-2's C++ classes can run in parallel, and what the module must know of each.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace fmsim::sim::ns2 {

enum class Role : std::uint8_t {
    /// Reaches other objects only through pointers that it got from Tcl by name, and puts none into packets, but
    /// for an encapsulated one.
    part,
    node,
    agent,
    /// Writes packets' uids into its lines.
    trace,
    /// A link's wire, where the network can be cut.
    link_delay,
    ttl_checker,
    scheduler,
    /// Every rank keeps its own copy up to date, and nodes only read it.
    common,
    /// Not known to be any of these.
    unknown,
};

/// By the name that Tcl has for a C++ class.
Role role_of(std::string_view class_name);

/// A removed header lies on top of the common one, where a packet's uid is. Gives one of `removed` through which this
/// class may read the uid, or with `traced` also write it; or else nothing.
std::string_view header_missed(std::string_view class_name, std::span<const std::string> removed, bool traced);

/// Whether this command makes an object of a known class do what the module cannot follow. `words` start with the
/// command's name.
bool is_beyond_us(std::string_view class_name, std::span<const char* const> words);

/// Whether this command neither reads nor changes anything that a node's events do.
bool ignores_events(std::string_view class_name, std::span<const char* const> words);
/// Whether only Tcl ever sets this bound variable.
bool is_setting(std::string_view class_name, std::string_view variable);

}  // namespace fmsim::sim::ns2
