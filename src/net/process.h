/* Runs a program beside the loop, and collects what it prints. No shell is involved. */
#pragma once

#include "base/error.h"
#include "net/loop.h"

struct process_request {
    const char *const *arguments;   /* the first is looked up on PATH; ends with NULL */
    const char *const *environment; /* NAME=value, over our own; ends with NULL */
    bool keeps_stdin;
    int64_t timeout_ms; /* 0 for none */

    /* `failure` is NULL if it exited with 0. The process is freed when this returns. */
    void (*on_exit)(void *context, const char *output, const char *failure);
    void *context;
};

struct process;

int process_start(struct loop *loop, const struct process_request *request, struct process **ret,
                  struct error *err);

/* Ends it. No callback follows. */
void process_kill(struct process *process);
