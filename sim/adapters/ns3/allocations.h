// Replaces malloc and operator new, to tell the MemoryWatch what the program's own code allocates.
#pragma once

namespace fmsim::sim::adapters {

/// Starts to follow the allocations of this thread.
void watch_allocations();
/// What nodes allocate exists on one rank only. It need not be watched, and comes from a faster allocator.
void set_nodes_allocate(bool nodes_allocate);

}  // namespace fmsim::sim::adapters
