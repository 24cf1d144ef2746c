/* Which pods and containers the runtime has, whatever the API server or the kubelet believes. */
#pragma once

#include "base/text.h"
#include "net/grpc/client.h"

struct runtime_container {
    const char *id, *pod_uid, *name;
};

struct roll {
    struct text_list live_pods; /* UIDs of those in which something runs, or could start */
    VEC(struct runtime_container) containers;
    struct arena arena;
};

/* Zero it, and set its first three fields. Calls are numbered from 1. */
struct roll_call {
    struct loop *loop;
    loop_callback *on_answer; /* whether or not the call worked */
    void *context;

    uint64_t begun, ended, answered; /* the last call to have got so far */
    struct roll roll;                /* from the last that was answered */

    /* Private. */
    struct roll taking;
    const char *socket;
    struct grpc_client *call;
};

/* Does nothing while one is under way. */
void roll_call_begin(struct roll_call *roll_call, const char *socket);
void roll_call_free(struct roll_call *roll_call);

bool roll_has_pod(const struct roll *roll, const char *uid);

/* NULL if there is none such. */
const struct runtime_container *roll_find_container(const struct roll *roll, const char *id);
