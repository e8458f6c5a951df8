// TCP sockets that never block, and that no program inherits.
#pragma once

#include "fm/descriptor.h"
#include "fm/tcp/address.h"

namespace fmsim::fm::tcp {

/// Port 0 picks a free one. A host that is neither "localhost" nor one of this machine's numbers means every
/// interface: it may be what others call us by, behind a NAT. It is a bad_setup if the port is taken.
Descriptor listen_on(const Address& address);
/// As listen_on, but only keeps the system from handing out the port. listen_on can still have it.
Descriptor reserve_port(const Address& address);

/// A caller that waits, if there is one.
Descriptor accept_caller(const Descriptor& listener);
/// Begins to connect to a number. Throws a system_error if that fails at once.
Descriptor start_call(const Address& address);

}  // namespace fmsim::fm::tcp
