// A checkpoint's bytes. docs/experiments.md describes them.
#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "scenarios/load/scenario.h"
#include "scenarios/results/output_file.h"
#include "scenarios/results/provenance.h"
#include "scenarios/results/recording.h"

namespace fmsim::scenarios {

/// Of the part that every later release reads: all up to SavedRun::checkpoint_every. The rest may change freely.
inline constexpr int checkpoint_format = 2;

/// A run at one simulated time. With no states, it has not begun.
struct SavedRun {
    sim::Time at{};
    std::chrono::nanoseconds checkpoint_every{};  ///< 0 where the user chose none.
    RecordingMark recorded;
    std::vector<std::string> warnings;  ///< Those of loading the user's own files.
    std::vector<std::string> parts;     ///< Summary::earlier_parts for a run that goes on from here.
    std::vector<sim::Bytes> states;     ///< What Network::save gave on each rank.
};

struct Checkpoint {
    Provenance provenance;
    ResolvedScenario scenario;
    SavedRun run;
};

void fields(auto& io, MaybeConst<PluginFile> auto& plugin) { io(plugin.name, plugin.sha256); }
void fields(auto& io, MaybeConst<Provenance> auto& provenance) { io(provenance.release, provenance.plugins); }
void fields(auto& io, MaybeConst<Readers> auto& readers) { io(readers.of_file, readers.through_folders); }
void fields(auto& io, MaybeConst<InputFile> auto& input) { io(input.name, input.bytes, input.readers); }
void fields(auto& io, MaybeConst<ResolvedScenario> auto& s) { io(s.text, s.inputs, s.readers); }
void fields(auto& io, MaybeConst<SavedRun> auto& run) {
    io(run.at, run.checkpoint_every, run.recorded, run.warnings, run.parts, run.states);
}

/// The line that names the format, and the checksum of `body`, which follows them in the file.
sim::Bytes checkpoint_header(std::span<const std::byte> body, int format = checkpoint_format);

DraftFile draft_checkpoint(const std::filesystem::path& draft, std::filesystem::perms mode,
                           const Provenance& provenance, const ResolvedScenario& scenario, const SavedRun& run);

/// Of a run that another release saved, it gives only `at` and `checkpoint_every`. `file_readers` are those of the
/// checkpoint itself. Throws Damaged.
Checkpoint parse_checkpoint(std::span<const std::byte> file, const Readers& file_readers = {});

}  // namespace fmsim::scenarios
