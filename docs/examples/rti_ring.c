/* A token goes round a ring of federates, through libSynk's RTI layer. */
#include <stdio.h>

#include <fmsim/brti.h>

static int granted;
static TM_Time now;
static RTI_ObjInstanceDesignator to_next;

static void pass_token(void) {
    struct MsgS token;
    token.TimeStamp = now + 0.25;
    RTI_UpdateAttributeValues(to_next, &token, MSGS_SIZE(0), 0);
}

static char* where(long size, void* context, long type) {
    (void)size, (void)context, (void)type;
    return MB_GetBuffer(RTIFreePool);
}

void ReflectAttributeValues(TM_Time time, struct MsgS* message, long size, long type) {
    (void)size, (void)type;
    now = time;
    if (RTIKIT_nodeid == 0) printf("the token is back at %g s\n", now);
    MB_FreeBuffer(RTIFreePool, message);
    pass_token();
}

void TimeAdvanceGrant(TM_Time time) {
    now = time;
    granted = 1;
}

static RTI_ObjClassDesignator link_to(unsigned long federate) {
    char name[32];
    sprintf(name, "to %lu", federate % RTIKIT_numnodes);
    return RTI_CreateClass(name);
}

int main(int argc, char** argv) {
    RTI_Init(argc, argv);
    RTI_SetLookAhead(0.25);
    RTI_PublishObjClass(link_to(RTIKIT_nodeid + 1));
    to_next = RTI_RegisterObjInstance(link_to(RTIKIT_nodeid + 1));
    RTI_InitObjClassSubscription(link_to(RTIKIT_nodeid), where, NULL);
    RTI_SubscribeObjClassAttributes(link_to(RTIKIT_nodeid));
    RTIKIT_FinalizeTopology();

    if (RTIKIT_nodeid == 0) pass_token();
    while (now < 3) {
        granted = 0;
        RTI_NextEventRequest(3);
        while (!granted) Core_tick();
    }
    return 0;
}
