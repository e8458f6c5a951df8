/* A program in libSynk's style, for libsynk_test.sh. Its argument picks what it does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fm.h"

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(3)))

enum { flood_messages = 300, flood_bytes = 100000 };

static char block[flood_bytes];
static int handled, sending;
static unsigned int reply_id;

static void send_number(ULONG to, ULONG handler, int number) {
    FM_stream* stream = FM_begin_message(to, sizeof number, handler);
    FM_send_piece(stream, &number, sizeof number);
    FM_end_message(stream);
}

static int count(FM_stream* stream, unsigned sender) {
    (void)stream, (void)sender;
    CHECK(!sending);
    CHECK(FM_extract(~0u) == 0);
    ++handled;
    return FM_ABORT;
}

static int answer(FM_stream* stream, unsigned sender) {
    (void)stream;
    send_number(sender, reply_id, 0);
    return FM_CONTINUE;
}

static int read_pieces(FM_stream* stream, unsigned sender) {
    char first[3] = "", third[6] = "";
    FM_receive(first, stream, 2);
    FM_receive(NULL, stream, 0);
    FM_receive(third, stream, 5);
    printf("from %u: %s %s\n", sender, first, third);
    return FM_CONTINUE;
}

static void pieces(ULONG handler) {
    char reused[] = "first";
    FM_stream* stream = FM_begin_message(0, 64, handler);
    FM_send_piece(stream, reused, 5);
    FM_send_piece(stream, NULL, 0);
    FM_send_piece(stream, strcpy(reused, "third"), 5);
    FM_send_piece(stream, "unread", 6);
    FM_end_message(stream);
}

/* Both nodes send more than any buffer holds before either extracts. */
static void flood(void) {
    for (int i = 0; i < flood_messages; ++i) {
        FM_stream* stream = FM_begin_message(1 - FM_nodeid, flood_bytes, reply_id);
        sending = 1;
        FM_send_piece(stream, block, flood_bytes);
        FM_end_message(stream);
        sending = 0;
    }
    while (handled < flood_messages) {
        const int before = handled, bytes = FM_extract(1);
        CHECK(handled == before + (bytes > 0));
        CHECK(bytes == 0 || bytes > flood_bytes);
    }
}

int main(int argc, char** argv) {
    static NodeInfo info;
    const char* task = argv[1];
    unsigned int pieces_id, answer_id;

    FM_pre_init(&argc, &argv);
    FM_getenv_nodeinfo(&info);
    CHECK(FML_RegisterHandler(&reply_id, count) == 1);
    FML_FMInit(NULL);
    CHECK(info.nproc == (int)FM_numnodes && info.my_index == (int)FM_nodeid);
    CHECK(FM_register_handler(0, count) == 0);
    FML_RegisterHandler(&reply_id, count);
    FML_RegisterHandler(&answer_id, answer);
    pieces_id = (unsigned)FM_register_handler(FM_ANY_ID, read_pieces);
    CHECK(reply_id == 1 && answer_id == 2 && pieces_id == 3);
    FM_freeenv_nodenames(&info);

    if (!strcmp(task, "flood")) flood();
    if (FM_nodeid == FM_numnodes - 1) {
        if (!strcmp(task, "pieces")) pieces(pieces_id);
        if (!strcmp(task, "overread")) send_number(0, pieces_id, 0);
        if (!strcmp(task, "unregistered")) send_number(0, 9, 0);
        if (!strcmp(task, "no-such-node")) send_number(FM_numnodes, reply_id, 0);
        if (!strcmp(task, "exit")) return 4;
        if (!strcmp(task, "skip-barrier")) return 0;
        if (!strcmp(task, "ask-at-barrier")) {
            send_number(0, answer_id, 0);
            while (!handled) FM_extract(~0u);
        }
    }
    FML_Barrier();
    FM_extract(~0u);
    FML_FinalBarrier();
    if (!strcmp(task, "twice")) {
        FM_finalize();
        FM_initialize(NULL);
        CHECK(FM_register_handler(0, read_pieces) == 0);
        if (FM_nodeid == FM_numnodes - 1) pieces(0);
        FML_Barrier();
    }
    /* Many programs never call FM_finalize. */
    if (strcmp(task, "pieces")) FM_finalize();
    return 0;
}
