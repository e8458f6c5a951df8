#include "scenarios/run/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/endian/arithmetic.hpp>

#include "scenarios/results/flow_spool.h"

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

constexpr std::uint64_t bytes_at_a_time = 1 << 20;

/// After its head, a checkpoint is a row of pieces, each behind one of these.
struct PieceHeading {
    boost::endian::little_uint32_t rank;
    boost::endian::little_uint64_t bytes;
};
static_assert(sizeof(PieceHeading) == 12);

sim::Bytes header_with(const Checksum& sum, int format) {
    const std::string line = first_line(format);
    sim::Bytes header(line.size() + sizeof(Checksum));
    std::ranges::copy(sum, std::ranges::copy(bytes_of(line), header.begin()).out);
    return header;
}

/// Fewer at the end of the file.
sim::Bytes read_up_to(const ByteSource& file, std::uint64_t at, std::uint64_t most) {
    sim::Bytes bytes(std::min(most, file.size - at));
    file.read(at, bytes);
    return bytes;
}

Checksum checksum_from(const ByteSource& file, std::uint64_t at) {
    RunningChecksum sum;
    for (; at < file.size; at += bytes_at_a_time) sum.add(read_up_to(file, at, bytes_at_a_time));
    return sum.finish();
}

Checkpoint read_head(Decoder& body, int format, const Readers& file_readers) {
    Checkpoint checkpoint;
    if (format == 1) {
        read_head_of_format_1(body, file_readers, checkpoint);
    } else {
        body(checkpoint.provenance, checkpoint.scenario);
        shut_out_other_group(checkpoint.scenario.readers, file_readers);
        for (InputFile& input : checkpoint.scenario.inputs) shut_out_other_group(input.readers, file_readers);
    }
    if (checkpoint.provenance.release == fmsim_version()) {
        body(checkpoint.run);
        if (checkpoint.run.at < sim::Time{} || checkpoint.run.at == sim::never) throw Damaged("it holds no valid time");
    } else {
        body(checkpoint.run.at, checkpoint.run.checkpoint_every);
    }
    return checkpoint;
}

/// With where it ends. No format states the head's length, so this reads more and more until it has all.
std::pair<Checkpoint, std::uint64_t> find_head(const ByteSource& file, std::uint64_t at, int format,
                                               const Readers& file_readers) {
    for (std::uint64_t length = bytes_at_a_time;; length *= 2) {
        const sim::Bytes start = read_up_to(file, at, length);
        try {
            Decoder body(start);
            Checkpoint checkpoint = read_head(body, format, file_readers);
            return {std::move(checkpoint), at + start.size() - body.rest().size()};
        } catch (const Damaged&) {
            if (at + start.size() == file.size) throw;
        }
    }
}

}  // namespace

SavedParts::SavedParts(ByteSource file, std::uint64_t at, std::uint32_t ranks) : file_(std::move(file)) {
    while (at < file_.size) {
        PieceHeading heading{};
        if (file_.size - at < sizeof heading) throw Damaged("it is cut short");
        file_.read(at, std::as_writable_bytes(std::span(&heading, 1)));
        at += sizeof heading;
        if (file_.size - at < heading.bytes) throw Damaged("it is cut short");
        if (heading.rank >= ranks && heading.rank != models::none) throw Damaged("it goes on after its end");
        pieces_[heading.rank].push_back({at, heading.bytes});
        at += heading.bytes;
    }
    if (pieces_.size() - pieces_.count(models::none) != ranks) throw Damaged("it lacks the state of a rank");
    for_each_block_of_shares(check_shares);
}

sim::Bytes SavedParts::state_of(std::uint32_t rank) const {
    std::size_t size = 0;
    for (const Scratch::Extent piece : pieces_.at(rank)) size += piece.bytes;
    sim::Bytes state(size);
    for (std::span<std::byte> rest = state; const Scratch::Extent piece : pieces_.at(rank)) {
        file_.read(piece.at, rest.first(piece.bytes));
        rest = rest.subspan(piece.bytes);
    }
    return state;
}

void SavedParts::for_each_block_of_shares(const std::function<void(std::span<const std::byte>)>& visit) const {
    if (!pieces_.contains(models::none)) return;
    for (const Scratch::Extent block : pieces_.at(models::none)) visit(read_up_to(file_, block.at, block.bytes));
}

sim::Bytes checkpoint_header(std::span<const std::byte> body, int format) {
    return header_with(checksum(body), format);
}

CheckpointWriter::CheckpointWriter(const std::filesystem::path& draft, perms mode, const Provenance& provenance,
                                   const ResolvedScenario& scenario, const SavedRun& run)
    : file_(draft, mode) {
    file_.append({header_with({}, checkpoint_format)});
    append({encode(provenance, scenario, run)});
}

void CheckpointWriter::append(Pieces pieces) {
    for (const std::span<const std::byte> piece : pieces) sum_.add(piece);
    file_.append(pieces);
}

void CheckpointWriter::add_state(std::uint32_t rank, std::span<const std::byte> piece) {
    const PieceHeading heading{rank, piece.size()};
    append({std::as_bytes(std::span(&heading, 1)), piece});
}

DraftFile& CheckpointWriter::finish() {
    file_.finish(header_with(sum_.finish(), checkpoint_format));
    return file_;
}

Checkpoint parse_checkpoint(const ByteSource& file, const Readers& file_readers) {
    const std::size_t header_bytes = first_line(checkpoint_format).size() + sizeof(Checksum);
    if (file.size < header_bytes) throw Damaged("it is cut short");
    const sim::Bytes header = read_up_to(file, 0, header_bytes);
    const int format = format_of({reinterpret_cast<const char*>(header.data()), header.size()});
    if (header != header_with(checksum_from(file, header_bytes), format)) throw Damaged("its checksum does not match");
    auto [checkpoint, end_of_head] = find_head(file, header_bytes, format, file_readers);
    if (checkpoint.provenance.release == fmsim_version())
        checkpoint.parts = SavedParts(file, end_of_head, checkpoint.run.ranks);
    return std::move(checkpoint);
}

Checkpoint parse_checkpoint(std::span<const std::byte> file) {
    const auto read = [file](std::uint64_t at, std::span<std::byte> into) {
        std::ranges::copy(file.subspan(at, into.size()), into.begin());
    };
    return parse_checkpoint(ByteSource{file.size(), read});
}

}  // namespace fmsim::scenarios
