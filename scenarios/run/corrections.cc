#include "scenarios/run/corrections.h"

#include <algorithm>
#include <cstring>
#include <iterator>

namespace fmsim::scenarios {
namespace {

bool changes_a_link(const Scenario& scenario) {
    return std::ranges::count(scenario.spec.changes, models::LinkChange::Kind::set, &models::LinkChange::kind) > 0;
}

constexpr Correction corrections[] = {
    {"0.2.0", "Packets that wait leave at the link's rate then in force, not at that of their arrival.",
     changes_a_link},
};

bool is_later(std::string_view release, std::string_view than) {
    return ::strverscmp(std::string(release).c_str(), std::string(than).c_str()) > 0;
}

}  // namespace

std::vector<Correction> corrections_since(std::string_view release, const Scenario& scenario) {
    std::vector<Correction> found;
    std::ranges::copy_if(corrections, std::back_inserter(found), [&](const Correction& correction) {
        return is_later(correction.release, release) && correction.can_apply(scenario);
    });
    return found;
}

}  // namespace fmsim::scenarios
