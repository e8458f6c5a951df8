/* Transfers over the packet network that `fmsim federate` adds to a federation. Each call does what the one of the same
 * name in <fmsim/sim/transfers.h> does. */
#ifndef FMSIM_TRANSFERS_H
#define FMSIM_TRANSFERS_H

#include <fmsim/federate.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fmsim_transfers fmsim_transfers;

typedef struct fmsim_transfer {
    const char *from, *to; /* Valid until the federate leaves. */
    uint64_t bytes, tag;
} fmsim_transfer;

/* Before the first advance. Leaving frees `network`. */
fmsim_status fmsim_transfers_open(fmsim_federate* federate, fmsim_transfers** network);
/* Before the first advance: also hear of the other federates' transfers to `host`. */
fmsim_status fmsim_transfers_watch(fmsim_transfers* network, const char* host);
/* Starts at the federate's present time. */
fmsim_status fmsim_transfers_start(fmsim_transfers* network, const char* from, const char* to, uint64_t bytes,
                                   uint64_t tag);
/* Gives 1 and fills `done` if a transfer has arrived at the granted time, and else 0. `done` may be NULL. */
int fmsim_transfers_next(fmsim_transfers* network, fmsim_transfer* done);

#ifdef __cplusplus
}
#endif

#endif
