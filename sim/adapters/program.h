#pragma once

#include <string>

namespace fmsim::sim::adapters {

/// The file that a name without a slash stands for on the PATH, or else `program` itself.
std::string path_of(const std::string& program);

/// False for a program that the dynamic loader would start without an adapter: one that is linked statically, or runs
/// as another user. A name without a slash is looked for on the PATH.
bool takes_preloads(const std::string& program);

}  // namespace fmsim::sim::adapters
