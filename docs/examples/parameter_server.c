/* Training with a parameter server, over a packet network. In each step the server sends the model to four workers.
 * Each computes for 2 ms and sends back its gradients, and the step ends when all have arrived.
 *
 *     fmsim launch -- parameter_server : -n 2 fmsim federate parameter_server.yaml
 */
#include <fmsim/transfers.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { steps = 3, workers = 4, model_bytes = 1000000 };
static const char* const server = "h0";
static const char* const worker_hosts[workers] = {"h1", "h4", "h8", "h12"};
static const fmsim_time millisecond = 1000000000;

static void check(fmsim_status status) {
    if (status == FMSIM_OK) return;
    fprintf(stderr, "parameter_server: %s\n", fmsim_last_error());
    exit(1);
}

/* A transfer's tag is the number of its worker. */
static void send_model(fmsim_transfers* network) {
    for (int worker = 0; worker < workers; ++worker)
        check(fmsim_transfers_start(network, server, worker_hosts[worker], model_bytes, (uint64_t)worker));
}

int main(void) {
    fmsim_federate* federate;
    fmsim_transfers* network;
    check(fmsim_federate_join("training", FMSIM_SYNC_AUTO, &federate));
    check(fmsim_transfers_open(federate, &network));

    /* This simulator's whole event list: when each worker will have its gradients. */
    fmsim_time computed_at[workers] = {FMSIM_NEVER, FMSIM_NEVER, FMSIM_NEVER, FMSIM_NEVER};
    int gradients = 0;
    send_model(network);
    for (;;) {
        fmsim_time next_event = FMSIM_NEVER, now;
        for (int worker = 0; worker < workers; ++worker)
            if (computed_at[worker] < next_event) next_event = computed_at[worker];
        check(fmsim_federate_advance(federate, next_event, &now));
        if (now == FMSIM_NEVER) break;

        fmsim_transfer done;
        while (fmsim_transfers_next(network, &done)) {
            if (strcmp(done.from, server) == 0) {
                computed_at[done.tag] = now + 2 * millisecond;
            } else if (++gradients % workers == 0) {
                printf("step %d done at %.3f ms\n", gradients / workers, fmsim_time_to_seconds(now) * 1e3);
                if (gradients / workers < steps) send_model(network);
            }
        }
        for (int worker = 0; worker < workers; ++worker) {
            if (computed_at[worker] != now) continue;
            computed_at[worker] = FMSIM_NEVER;
            check(fmsim_transfers_start(network, worker_hosts[worker], server, model_bytes, (uint64_t)worker));
        }
    }
    check(fmsim_federate_leave(federate, NULL));
    return 0;
}
