#pragma once

#include <cstdint>

#include "sim/adapters/ns2/objects.h"
#include "sim/adapters/ns2/output.h"

namespace fmsim::sim::ns2 {

enum class Mode : std::uint8_t {
    /// All ranks do the same, at the same point of the run: Tcl, and its calls to objects without a site.
    together,
    /// This rank runs C++ code for a site of its own, and the others wait for the outcome.
    leading,
    /// Each rank runs its own sites' events.
    apart,
};

/// On whose behalf the code that is running now runs.
struct Stage {
    Mode mode = Mode::together;
    Site site = no_site;           ///< Unless together.
    ObjectId subject = no_object;  ///< The object that Tcl has called, if it has.
};

/// Changes the stage for as long as it lives.
class Scene {
public:
    Scene(Stage& stage, Output& output, const Stage& next) : stage_(stage), output_(output), outer_(stage) {
        enter(next);
    }
    Scene(const Scene&) = delete;
    ~Scene() { enter(outer_); }

private:
    void enter(const Stage& next) {
        stage_ = next;
        output_.set_collecting(next.mode != Mode::together);
    }

    Stage& stage_;
    Output& output_;
    Stage outer_;
};

}  // namespace fmsim::sim::ns2
