#pragma once

#include <map>
#include <set>

#include "scenarios/load/loader.h"

namespace fmsim::scenarios {

/// Turns a driver's actions, which must come in time order, into the spec's DriveSpec. One that is refused changes
/// nothing that a run could notice.
class Steering {
public:
    /// For a scenario that begin_driving has prepared.
    explicit Steering(Loader& loader);

    /// `action` is the member `set_link`, `link_down` or `link_up`.
    void change_links(Time at, Node& action);
    /// `entries` has just one, which gets its defaults filled in.
    void add_traffic(Time at, Node& entries);
    /// Throws ValueError, with a clause about the flow.
    void hold(const models::HoldChange& change);

private:
    struct Setting {
        Time at;
        models::ProfilePair profiles;
    };

    void note(const models::LinkChange& change);
    void read_entry(Time at, Node& entries);

    Loader& loader_;
    models::NetworkSpec& spec_;
    /// Each link's last `set`, which may be a listed one that is still to come.
    std::map<LinkId, Setting> settings_;
    std::set<std::string, std::less<>> entry_names_;
};

/// Makes a loaded scenario one for that driver to act on.
void begin_driving(Scenario& scenario, models::Driver driver);

}  // namespace fmsim::scenarios
