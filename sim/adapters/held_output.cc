#include "sim/adapters/held_output.h"

#include "fm/job/environment.h"
#include "sim/adapters/held_files.h"
#include "sim/adapters/report.h"

namespace fmsim::sim::adapters {
namespace {

constinit Writer current_writer;

}  // namespace

constinit thread_local bool calls_are_held = false;

void start_holding() {
    if (!fm::variable(hold_variable)) return;
    HeldFiles::start(fm::variable(fm::rank_variable).value_or("0") == "0");
    replace_standard_streams();
}

bool is_holding() { return HeldFiles::get() != nullptr; }
bool runs_program() { return calls_are_held; }

void set_writer(const Writer& writer) {
    if (HeldFiles* files = HeldFiles::get()) files->change_writer();
    current_writer = writer;
}

const Writer& writer() { return current_writer; }

void write_to(int descriptor, std::string_view bytes) {
    const Unheld held(false);
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return;
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

void reorder_writes(const std::function<Order(const Order&)>& final_order) {
    if (HeldFiles* files = HeldFiles::get()) files->journal().reorder(final_order);
}

std::vector<const std::ios*> merged_file_streams() {
    return is_holding() ? HeldFiles::get()->shared_streams() : std::vector<const std::ios*>{};
}

Unheld::Unheld(bool passes) : held_before_(std::exchange(calls_are_held, !passes && is_holding())) {}

Unheld::~Unheld() { calls_are_held = held_before_ && is_holding(); }

}  // namespace fmsim::sim::adapters
