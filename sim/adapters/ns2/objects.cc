#include "sim/adapters/ns2/objects.h"

#include <fmt/format.h>

#include <utility>

namespace fmsim::sim::ns2 {

ObjectId Objects::add(std::string_view class_name) {
    const auto [known, is_new] = roles_.try_emplace(std::string(class_name));
    if (is_new) known->second = role_of(class_name);
    objects_.push_back({known->first, known->second});
    return count() - 1;
}

void Objects::set_address(ObjectId id, TclObject* address) {
    by_address_.erase(std::exchange(objects_[id].address, address));
    if (address) by_address_[address] = id;
}

ObjectId Objects::find(const void* address) const {
    const auto found = by_address_.find(address);
    return found == by_address_.end() ? no_object : found->second;
}

std::string Objects::describe(ObjectId id) const {
    const Object& object = objects_[id];
    return object.address ? fmt::format("{} {}", object.class_name, object.address->name)
                          : std::string(object.class_name);
}

void Objects::connect(ObjectId a, ObjectId b) {
    std::vector<ObjectId>& known = objects_[a].neighbours;
    if (a == b || (!known.empty() && known.back() == b)) return;
    known.push_back(b);
    objects_[b].neighbours.push_back(a);
}

void Objects::settle(ObjectId id, Site site) {
    for (std::vector<ObjectId> left{id}; !left.empty();) {
        Object& object = objects_[left.back()];
        left.pop_back();
        if (object.site != no_site || object.role == Role::common) continue;
        object.site = site;
        const std::vector<ObjectId> neighbours = std::exchange(object.neighbours, {});
        left.insert(left.end(), neighbours.begin(), neighbours.end());
    }
}

}  // namespace fmsim::sim::ns2
