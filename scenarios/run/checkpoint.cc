#include "scenarios/run/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>

namespace fmsim::scenarios {
namespace {

using std::filesystem::perms;

constexpr std::string_view signature = "fmsim checkpoint ";

std::string first_line(int format) { return fmt::format("{}{}\n", signature, format); }

int format_of(std::string_view text) {
    if (!text.starts_with(signature)) throw Damaged("it does not begin as a checkpoint does");
    for (int format = 1; format <= checkpoint_format; ++format) {
        if (text.starts_with(first_line(format))) return format;
    }
    throw Damaged(fmt::format("its format is later than {}, the latest that this fmsim reads", checkpoint_format));
}

/// Only fmsim 0.1.1 wrote this format, which names no release and no readers.
void read_head_of_format_1(Decoder& body, const Readers& readers, Checkpoint& checkpoint) {
    checkpoint.provenance.release = "0.1.1";
    checkpoint.scenario.readers = readers;
    std::uint64_t inputs = 0;
    for (body(checkpoint.scenario.text, inputs); inputs > 0; --inputs) {
        InputFile& input = checkpoint.scenario.inputs.emplace_back(InputFile{.readers = readers});
        body(input.name, input.bytes);
    }
}

/// The group that was let in is that of the process that wrote the checkpoint, and this one may have another.
void shut_out_other_group(Readers& readers, const Readers& of_checkpoint) {
    for (perms* allowed : {&readers.of_file, &readers.through_folders}) {
        if (*allowed == perms::group_read) *allowed &= of_checkpoint.of_file;
    }
}

}  // namespace

sim::Bytes checkpoint_header(std::span<const std::byte> body, int format) {
    const std::string line = first_line(format);
    sim::Bytes header(line.size() + sizeof(Checksum));
    std::ranges::copy(checksum(body), std::ranges::copy(bytes_of(line), header.begin()).out);
    return header;
}

DraftFile draft_checkpoint(const std::filesystem::path& draft, perms mode, const Provenance& provenance,
                           const ResolvedScenario& scenario, const SavedRun& run) {
    const sim::Bytes body = encode(provenance, scenario, run);
    return {draft, {checkpoint_header(body), body}, mode};
}

Checkpoint parse_checkpoint(std::span<const std::byte> file, const Readers& file_readers) {
    const std::size_t header_bytes = first_line(checkpoint_format).size() + sizeof(Checksum);
    if (file.size() < header_bytes) throw Damaged("it is cut short");
    const int format = format_of({reinterpret_cast<const char*>(file.data()), file.size()});
    if (!std::ranges::equal(checkpoint_header(file.subspan(header_bytes), format), file.first(header_bytes))) {
        throw Damaged("its checksum does not match");
    }
    Checkpoint checkpoint;
    Decoder body(file.subspan(header_bytes));
    if (format == 1) {
        read_head_of_format_1(body, file_readers, checkpoint);
    } else {
        body(checkpoint.provenance, checkpoint.scenario);
        shut_out_other_group(checkpoint.scenario.readers, file_readers);
        for (InputFile& input : checkpoint.scenario.inputs) shut_out_other_group(input.readers, file_readers);
    }
    if (checkpoint.provenance.release == fmsim_version()) {
        body(checkpoint.run);
        body.require_end();
    } else {
        body(checkpoint.run.at, checkpoint.run.checkpoint_every);
    }
    return checkpoint;
}

}  // namespace fmsim::scenarios
