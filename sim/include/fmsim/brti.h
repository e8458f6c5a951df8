/* The calls of libSynk's RTI layer that PDNS makes, on fmsim's time advance. One thread uses them.
 *
 * libSynk's own brti.h was not at hand: every type and signature here is inferred from PDNS's calls.
 *
 * A misused call, or the loss of another federate, is reported on standard error and ends all with status 1. */
#ifndef FMSIM_BRTI_H
#define FMSIM_BRTI_H

#include <fmsim/fm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Seconds. */
typedef double TM_Time;

/* Every message starts with one. */
struct MsgS {
    TM_Time TimeStamp;
};
#define MSGS_SIZE(payload_bytes) (sizeof(struct MsgS) + (payload_bytes))

/* A class is a named group of federates. An instance is what a publisher sends to the group with. */
typedef struct RTI_ObjClass* RTI_ObjClassDesignator;
typedef struct RTI_ObjInstance* RTI_ObjInstanceDesignator;
typedef long CoreRetractionHandle;

extern ULONG RTIKIT_nodeid;
extern ULONG RTIKIT_numnodes;

/* Initialises FM too, unless the program has. The arguments are ignored. */
void RTI_Init(int argc, char** argv);
/* As FML_Barrier. It also tells every federate of the classes and subscriptions that were made before it. */
void RTIKIT_Barrier(void);
/* A message's time stamp lies at least this long, which is more than 0, after its sender's last grant. */
void RTI_SetLookAhead(TM_Time lookahead);

/* Any number of federates may create one class. */
RTI_ObjClassDesignator RTI_CreateClass(const char* name);
/* NULL unless this federate has created it, or another did before the last barrier. */
RTI_ObjClassDesignator RTI_GetObjClassHandle(const char* name);
void RTI_PublishObjClass(RTI_ObjClassDesignator group);
RTI_ObjInstanceDesignator RTI_RegisterObjInstance(RTI_ObjClassDesignator group);

/* Gives the buffer for a message of `size` bytes, just before it is reflected. No more than that is written. */
typedef char* (*MCAST_WhereProc)(long size, void* context, long type);
int RTI_IsClassSubscriptionInitialized(RTI_ObjClassDesignator group);
void RTI_InitObjClassSubscription(RTI_ObjClassDesignator group, MCAST_WhereProc where, void* context);
void RTI_SubscribeObjClassAttributes(RTI_ObjClassDesignator group);

/* A barrier that fixes who publishes and who subscribes. Without it, the first request for time does so. */
void RTIKIT_FinalizeTopology(void);

/* Sends a copy to every subscriber, the sender too if it is one. `size` counts the MsgS. */
void RTI_UpdateAttributeValues(RTI_ObjInstanceDesignator instance, const struct MsgS* message, long size, long type);

/* Asks to advance to `time`, or to the next message if that is earlier. */
void RTI_NextEventRequest(TM_Time time);
/* Handles FM's messages. After a request it waits for the grant, and makes the two callbacks below. */
void Core_tick(void);

/* The program defines these two. The first gets each message of the granted time, in the order of the senders' ids and
 * then in the order sent; the buffer is the program's from then on. Both may send. */
void ReflectAttributeValues(TM_Time time, struct MsgS* message, long size, long type);
void TimeAdvanceGrant(TM_Time time);
/* PDNS defines these two. They are never called. */
void RequestRetraction(CoreRetractionHandle handle);
void MyHereProc(long size, struct MsgS* message);

/* Prints this federate's counts of grants and messages on standard output. */
void TM_PrintStats(void);

/* Buffers of MB_BUFFER_BYTES, for a program's MCAST_WhereProc to give out. */
#define MB_BUFFER_BYTES 65536
typedef struct MB_Pool* MB_BufferPool;
extern MB_BufferPool RTIFreePool;
char* MB_GetBuffer(MB_BufferPool pool);
void MB_FreeBuffer(MB_BufferPool pool, void* buffer);

/* Wall-clock seconds. <fmsim/fm.h> has TIMER_DIFF. */
double fmsim_wall_seconds(void);
#ifndef TIMER_NOW
#define TIMER_TYPE double
#define TIMER_NOW(timer) ((timer) = fmsim_wall_seconds())
#define TIMER_SECONDS(timer) (timer)
#endif

#ifdef __cplusplus
}
#endif

#endif
