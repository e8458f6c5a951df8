// A checkpoint's bytes. docs/experiments.md describes them.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "scenarios/load/scenario.h"
#include "scenarios/results/output_file.h"
#include "scenarios/results/provenance.h"
#include "scenarios/results/recording.h"
#include "scenarios/results/scratch.h"

namespace fmsim::scenarios {

/// Of the part that every later release reads: all up to SavedRun::checkpoint_every. The rest may change freely.
inline constexpr int checkpoint_format = 2;

/// A run at one simulated time. With no ranks, it has not begun.
struct SavedRun {
    sim::Time at{};
    std::chrono::nanoseconds checkpoint_every{};  ///< 0 where the user chose none.
    RecordingMark recorded;
    std::vector<std::string> warnings;  ///< Those of loading the user's own files.
    std::vector<std::string> parts;     ///< Summary::earlier_parts for a run that goes on from here.
    std::uint32_t ranks = 0;            ///< How many saved a state.
};

/// Bytes that are read a part at a time.
struct ByteSource {
    std::uint64_t size = 0;
    std::function<void(std::uint64_t at, std::span<std::byte> into)> read;
};

/// The bulk of a checkpoint, which stays in its file until it is needed.
class SavedParts {
public:
    SavedParts() = default;
    /// Of the pieces from `at` on. Throws Damaged.
    SavedParts(ByteSource file, std::uint64_t at, std::uint32_t ranks);

    /// What Network::save gave on that rank.
    sim::Bytes state_of(std::uint32_t rank) const;
    /// The blocks of the run's FlowSpool.
    void for_each_block_of_shares(const std::function<void(std::span<const std::byte>)>& visit) const;

private:
    ByteSource file_;
    std::map<std::uint32_t, std::vector<Scratch::Extent>> pieces_;  ///< By rank, and under `none` the shares.
};

struct Checkpoint {
    Provenance provenance;
    ResolvedScenario scenario;
    SavedRun run;
    SavedParts parts;
};

void fields(auto& io, MaybeConst<PluginFile> auto& plugin) { io(plugin.name, plugin.sha256); }
void fields(auto& io, MaybeConst<Provenance> auto& provenance) { io(provenance.release, provenance.plugins); }
void fields(auto& io, MaybeConst<Readers> auto& readers) { io(readers.of_file, readers.through_folders); }
void fields(auto& io, MaybeConst<InputFile> auto& input) { io(input.name, input.bytes, input.readers); }
void fields(auto& io, MaybeConst<ResolvedScenario> auto& s) { io(s.text, s.inputs, s.readers); }
void fields(auto& io, MaybeConst<SavedRun> auto& run) {
    io(run.at, run.checkpoint_every, run.recorded, run.warnings, run.parts, run.ranks);
}

/// The line that names the format, and the checksum of `body`, which follows them in the file.
sim::Bytes checkpoint_header(std::span<const std::byte> body, int format = checkpoint_format);

/// Writes a checkpoint piece by piece. The pieces of different ranks may alternate.
class CheckpointWriter {
public:
    CheckpointWriter(const std::filesystem::path& draft, std::filesystem::perms mode, const Provenance& provenance,
                     const ResolvedScenario& scenario, const SavedRun& run);

    void add_state(std::uint32_t rank, std::span<const std::byte> piece);
    void add_shares(std::span<const std::byte> block) { add_state(models::none, block); }
    /// Once. The file is then whole and on disk.
    DraftFile& finish();

private:
    void append(Pieces pieces);

    DraftFile file_;
    RunningChecksum sum_;
};

/// Of a run that another release saved, it gives only `at` and `checkpoint_every`. `file_readers` are those of the
/// checkpoint itself. Throws Damaged.
Checkpoint parse_checkpoint(const ByteSource& file, const Readers& file_readers = {});
/// `file` must outlive the checkpoint's parts.
Checkpoint parse_checkpoint(std::span<const std::byte> file);

}  // namespace fmsim::scenarios
