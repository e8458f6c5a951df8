#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sim/adapters/ns2/classes.h"
#include "sim/adapters/ns2/host.h"

namespace fmsim::sim::ns2 {

/// Numbers C++ objects in the order in which the script made them, so alike on every rank.
using ObjectId = std::int32_t;
inline constexpr ObjectId no_object = -1;

struct Object {
    std::string_view class_name;
    Role role;
    /// Without one, no node can reach the object: every rank makes each call to its own copy, and the copies stay
    /// equal. With one, only the copy on the site's rank is called.
    Site site = no_site;
    TclObject* address = nullptr;  ///< Null before it is made, and after it is deleted.
    /// Those that it may point to, or that may point to it. Kept only while it has no site.
    std::vector<ObjectId> neighbours;
};

/// The script's C++ objects, and which of them must share a rank. An object of ns-2 gets a pointer to another by asking
/// Tcl for it by name, so noting those requests shows all that a node's events can reach.
class Objects {
public:
    ObjectId add(std::string_view class_name);
    void set_address(ObjectId id, TclObject* address);

    ObjectId count() const { return static_cast<ObjectId>(objects_.size()); }
    Object& operator[](ObjectId id) { return objects_[id]; }
    const Object& operator[](ObjectId id) const { return objects_[id]; }
    /// Or no_object.
    ObjectId find(const void* address) const;
    /// As in "Agent/TCP _o12".
    std::string describe(ObjectId id) const;

    /// Notes that two objects without sites belong together.
    void connect(ObjectId a, ObjectId b);
    /// Gives `site` to an object without one, and to all that belong with it.
    void settle(ObjectId id, Site site);

private:
    std::deque<Object> objects_;
    std::unordered_map<const void*, ObjectId> by_address_;
    std::unordered_map<std::string, Role> roles_;
};

}  // namespace fmsim::sim::ns2
