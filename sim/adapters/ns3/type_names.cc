#include "sim/adapters/ns3/type_names.h"

#include <ns3/object-base.h>

#include <map>

#include "sim/adapters/replace.h"

namespace fmsim::sim::adapters::type_names {
namespace {

/// ns-3's libraries register types before this library's static objects are made.
std::map<std::string, std::uint16_t>& reserved() {
    static auto* const never_destroyed = new std::map<std::string, std::uint16_t>;
    return *never_destroyed;
}

constinit std::uint64_t types_constructed = 0;

}  // namespace

std::uint64_t constructed() { return types_constructed; }

std::string since(std::uint16_t& known) {
    std::string names;
    for (; known < ns3::TypeId::GetRegisteredN(); ++known) names += ns3::TypeId::GetRegistered(known).GetName() + '\n';
    return names;
}

void reserve(std::string_view names) {
    while (!names.empty()) {
        const std::string name(names.substr(0, names.find('\n')));
        names.remove_prefix(name.size() + 1);
        if (ns3::TypeId known; ns3::TypeId::LookupByNameFailSafe(name, &known)) continue;
        const std::uint16_t uid = ns3::TypeId(name.c_str()).SetParent<ns3::ObjectBase>().GetUid();
        reserved().emplace(name, uid);
    }
}

// TypeId's constructor from a name
FMSIM_REPLACE(_ZN3ns36TypeIdC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE, void, ns3::TypeId* self,
              const std::string& name) {
    ++types_constructed;
    if (const auto found = reserved().find(name); found != reserved().end())
        self->m_tid = found->second;
    else
        FMSIM_ORIGINAL(_ZN3ns36TypeIdC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)(self, name);
}

}  // namespace fmsim::sim::adapters::type_names
