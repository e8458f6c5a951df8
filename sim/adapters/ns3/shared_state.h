// What ns-3 keeps once for all nodes, of which each rank has a copy. shared_state.cc guards the ways to it.
#pragma once

namespace fmsim::sim::adapters {

/// False on the single rank of --verify, where ns-3 keeps its own scheduler.
bool runs_in_parallel();

/// Whether anything has called Packet::GetUid on this rank since the nodes were placed.
bool packet_uids_are_read();

}  // namespace fmsim::sim::adapters
