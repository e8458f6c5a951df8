/* Calls libSynk's RTI layer in the order of PDNS's scheduler and links. Each federate is a router in a ring. It sends
 * packets both ways, and forwards each from within the callback until it has made HOPS hops. The argument, if any,
 * names a variation or a misuse. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "brti.h"

#define CHECK(condition)                                                                     \
    do {                                                                                     \
        if (!(condition)) {                                                                  \
            fprintf(stderr, "federate %lu, line %d: %s\n", FM_nodeid, __LINE__, #condition); \
            exit(3);                                                                         \
        }                                                                                    \
    } while (0)

enum { PACKETS = 40, HOPS = 5, LEFT = 0, RIGHT = 1, OUT_OF_BAND = 2, TYPE = 77, GUARD = 0x5a };
static const double large_time = 1e6;

struct Packet {
    struct MsgS start;
    int sender, origin, number, hops;
    char headers[300];
};

struct Group {
    RTI_ObjClassDesignator handle;
    RTI_ObjInstanceDesignator instance;
};

static const char* variation = "";
static struct Group groups[3];
static int granted, in_tick, delivered, own_seen, out_of_band_seen, last_sender, answers;
static double granted_time, last_reflected, now;
static unsigned question, answer;

static int is(const char* name) { return strcmp(variation, name) == 0; }
static int neighbour(int node, int side) { return (int)((node + (side == RIGHT ? 1 : FM_numnodes - 1)) % FM_numnodes); }
/* Sums of these round, and they differ between federates. */
static double delay_of(int node) { return 0.003 + 0.0001 * (node % 2); }
static double start_of(int number) { return 0.0007 * number; }

static void name_link(char* name, int side) {
    sprintf(name, "10.0.%d.255", side == RIGHT ? (int)FM_nodeid : neighbour((int)FM_nodeid, LEFT));
}

static void send_packet(int group, struct Packet packet) {
    packet.start.TimeStamp = now + delay_of((int)FM_nodeid) - (is("under-lookahead") ? 1e-6 : 0);
    packet.sender = (int)RTIKIT_nodeid;
    memset(packet.headers, packet.number, sizeof packet.headers);
    RTI_UpdateAttributeValues(groups[group].instance, &packet.start, MSGS_SIZE(sizeof packet - sizeof packet.start),
                              TYPE);
    memset(&packet, 0xff, sizeof packet);
}

/* As PDNS does, it keeps the context just past the message. */
static char* where(long size, void* context, long type) {
    char* buffer = is("pool") ? MB_GetBuffer(RTIFreePool) : malloc((size_t)size + sizeof context + 1);
    CHECK(type == TYPE);
    memcpy(buffer + size, &context, sizeof context);
    buffer[size + (long)sizeof context] = GUARD;
    return buffer;
}

static double arrival_of(const struct Packet* packet, int side) {
    double time = start_of(packet->number);
    int hop, node = packet->origin;
    for (hop = 0; hop < packet->hops; ++hop, node = neighbour(node, side)) time += delay_of(node);
    CHECK(node == (int)FM_nodeid);
    return time;
}

void ReflectAttributeValues(TM_Time time, struct MsgS* message, long size, long type) {
    struct Packet packet;
    void* context;
    int group;
    CHECK(in_tick && !granted && size == sizeof packet && type == TYPE);
    memcpy(&packet, message, sizeof packet);
    memcpy(&context, (char*)message + size, sizeof context);
    CHECK(((char*)message)[size + (long)sizeof context] == GUARD);
    is("pool") ? MB_FreeBuffer(RTIFreePool, message) : free(message);
    CHECK(time == packet.start.TimeStamp && time > granted_time);
    CHECK(time > last_reflected || (time == last_reflected && packet.sender >= last_sender));
    CHECK(packet.headers[0] == packet.number && packet.headers[sizeof packet.headers - 1] == packet.number);
    last_reflected = now = time;
    last_sender = packet.sender;

    group = (int)((struct Group*)context - groups);
    if (group == OUT_OF_BAND) {
        ++out_of_band_seen;
    } else if (packet.sender == (int)RTIKIT_nodeid) {
        ++own_seen;
    } else {
        const int onward = group == LEFT ? RIGHT : LEFT;
        ++packet.hops;
        CHECK(time == arrival_of(&packet, onward));
        packet.hops == HOPS ? (void)++delivered : send_packet(onward, packet);
    }
}

void TimeAdvanceGrant(TM_Time time) {
    CHECK(in_tick && !granted && time >= granted_time && time >= last_reflected);
    granted_time = time;
    granted = 1;
}

void RequestRetraction(CoreRetractionHandle handle) { CHECK(!handle && !"called"); }
void MyHereProc(long size, struct MsgS* message) { CHECK(!size && !message && !"called"); }

static void advance(double time) {
    granted = 0;
    RTI_NextEventRequest(time);
    CHECK(!granted);
    in_tick = 1;
    while (!granted) Core_tick();
    in_tick = 0;
    CHECK(granted_time == time || (granted_time < time && granted_time == last_reflected));
}

static int on_question(FM_stream* stream, unsigned sender) {
    (void)stream;
    FM_end_message(FM_begin_message(sender, 0, answer));
    return FM_CONTINUE;
}

static int on_answer(FM_stream* stream, unsigned sender) {
    (void)stream, (void)sender;
    ++answers;
    return FM_CONTINUE;
}

static void set_up(void) {
    char name[32];
    int group;
    if (!is("no-lookahead")) RTI_SetLookAhead(delay_of((int)FM_nodeid));
    name_link(name, RIGHT);
    RTI_CreateClass(name);
    RTI_CreateClass("RTIOOB");
    name_link(name, LEFT);
    CHECK(RTI_GetObjClassHandle(name) == NULL);
    RTIKIT_Barrier();

    CHECK(RTI_GetObjClassHandle("no such class") == NULL);
    for (group = 0; group < 3; ++group) {
        name_link(name, group);
        groups[group].handle = RTI_GetObjClassHandle(group == OUT_OF_BAND ? "RTIOOB" : name);
        CHECK(groups[group].handle != NULL);
        RTI_PublishObjClass(groups[group].handle);
        groups[group].instance = RTI_RegisterObjInstance(groups[group].handle);
    }
    RTIKIT_Barrier();

    for (group = 0; group < 3; ++group) {
        CHECK(!RTI_IsClassSubscriptionInitialized(groups[group].handle));
        RTI_InitObjClassSubscription(groups[group].handle, where, &groups[group]);
        CHECK(RTI_IsClassSubscriptionInitialized(groups[group].handle));
        RTI_SubscribeObjClassAttributes(groups[group].handle);
    }
    RTIKIT_Barrier();
    if (!is("before-2004")) RTIKIT_FinalizeTopology();
    if (is("late-class")) RTI_CreateClass("late");
}

static void simulate(void) {
    struct Packet packet = {{0}, 0, (int)FM_nodeid, 0, 0, {0}};
    send_packet(OUT_OF_BAND, packet);
    /* Federate 0 answers while it waits for a grant that this one holds up. */
    if (FM_nodeid == 1) FM_end_message(FM_begin_message(0, 0, question));
    while (FM_nodeid == 1 && !answers) Core_tick();
    while (granted_time < large_time) {
        const double next = packet.number < PACKETS ? start_of(packet.number) : large_time;
        if (next > granted_time) advance(next);
        if (next > granted_time || packet.number == PACKETS) continue;
        now = next;
        send_packet(LEFT, packet);
        send_packet(RIGHT, packet);
        ++packet.number;
    }
}

int main(int argc, char** argv) {
    TIMER_TYPE start;
    TIMER_TYPE end;
    int tick;
    if (argc > 1) variation = argv[1];
    RTI_Init(1, argv);
    CHECK(RTIKIT_nodeid == FM_nodeid && FM_numnodes > 1);
    FML_RegisterHandler(&question, on_question);
    FML_RegisterHandler(&answer, on_answer);
    RTIKIT_Barrier();
    for (tick = 0; tick < 100; ++tick) Core_tick();
    set_up();
    simulate();

    if (is("into-the-past")) advance(1);
    if (is("for-ever")) advance(DBL_MAX);
    while (granted_time < large_time + 10) advance(large_time + 10);
    if (!is("skip-barrier") || FM_nodeid == 0) RTIKIT_Barrier();
    TIMER_NOW(start);
    do {
        FM_extract(~0U);
        TIMER_NOW(end);
    } while (TIMER_DIFF(end, start) < 0.01);
    CHECK(delivered == 2 * PACKETS && own_seen == 2 * PACKETS * HOPS && out_of_band_seen == (int)FM_numnodes);
    TM_PrintStats();
    return 0;
}
