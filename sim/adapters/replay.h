// Merges the ranks' journals by the order of their records.
#pragma once

#include <span>

#include "fm/descriptor.h"
#include "sim/adapters/journal.h"

namespace fmsim::sim::adapters {

/// What users call a file: "standard output", or its path from the current folder.
std::string name_of(Handle handle, const std::string& path);

/// An opening's handle, and its rank if only one made it.
using StreamKey = std::pair<Handle, int>;
/// How many bytes of each stream the plain program leaves in a buffer that it never flushes.
using LostEnds = std::map<StreamKey, std::size_t>;

/// Changes nothing. Throws std::runtime_error if the result might not be the plain program's.
LostEnds check_journals(std::span<const File> journals);

/// Changes nothing. By name: all that is written.
std::map<std::string, Digest> digest_journals(std::span<const File> journals);

/// Does what the journals say, with descriptors 1 and 2 as the standard streams. Returns the files that rank 0 has not
/// closed. Throws std::system_error.
std::map<Handle, fm::Descriptor> replay_journals(std::span<const File> journals, const LostEnds& lost);

}  // namespace fmsim::sim::adapters
