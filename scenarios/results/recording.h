// Samples and captured packets wait on disk until the run ends, so that memory does not grow with its duration.
#pragma once

#include <filesystem>
#include <string>

#include "models/results.h"
#include "scenarios/load/scenario.h"
#include "scenarios/results/encoding.h"

namespace fmsim::scenarios {

/// How far a recording has come. The file only grows, so every earlier mark stays good.
struct RecordingMark {
    std::uint64_t id = 0;  ///< Names the file, so that a new run leaves an earlier run's recording alone.
    std::uint64_t bytes = 0;
    Checksum sum = {};
};

void fields(auto& io, MaybeConst<RecordingMark> auto& mark) { io(mark.id, mark.bytes, mark.sum); }

bool records_anything(const models::RecordSpec& record);

sim::Bytes encode_observations(const models::Observations& observations);
/// Adds to what `observations` has.
void decode_observations(std::span<const std::byte> block, models::Observations& observations);

/// Every rank's observations on rank 0, and none elsewhere.
models::Observations gather_observations(models::Observations own, sim::Team& team);

class Recording {
public:
    /// An empty recording, which has no file yet.
    explicit Recording(const std::filesystem::path& folder);
    /// Continues from `mark`, and drops what follows it. Throws Damaged if what precedes it is not as it was written.
    Recording(const std::filesystem::path& folder, const RecordingMark& mark);

    /// `observations` must be later than all before them.
    void append(models::Observations observations);
    /// Makes the recording last through a power cut.
    void sync() const;
    const RecordingMark& mark() const { return mark_; }
    const std::filesystem::path& path() const { return path_; }

    /// Writes the series and captures up to and including `end`.
    void write_files(const std::filesystem::path& folder, const Scenario& scenario, const models::Registry& registry,
                     sim::Time end) const;

private:
    void read_blocks(auto use) const;

    RecordingMark mark_;
    std::filesystem::path path_;
};

}  // namespace fmsim::scenarios
