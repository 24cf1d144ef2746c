#include <stdio.h>

#include "cli/checkup.h"
#include "cli/cli.h"
#include "cli/terminal.h"
#include "cli/ui/browser.h"
#include "cli/ui/routes.h"

#define USUAL_PORT "9403"

struct ui_options {
    const struct checkup *checkup; /* for its flags alone */
    struct hearing_options hearing;
    const char *address;
    bool opens;
};

static void on_replace(void *context)
{
    rounds_interrupt(&((struct site *)context)->rounds);
}

static int announce(const struct gate *gate, bool opens, struct browser_launch *launch,
                    struct error *err)
{
    AUTO_FREE char *url = xasprintf("http://%s/#token=%s", gate->address, gate->token);
    if (puts(url) < 0 || fflush(stdout) != 0)
        return error_from_errno(err, "cannot write the output");
    struct error failure;
    if (opens && browser_open(launch, url, &failure) < 0)
        terminal_complain("note: no browser was opened: ", failure.message);
    return 0;
}

static int serve(const struct ui_options *options, struct site *site, struct error *err)
{
    AUTO(loop_free) struct loop *loop = loop_new();
    AUTO(tracker_free)
    struct tracker *tracker = tracker_new(
        loop, (struct tracker_options){&options->checkup->snapshot, .wants_fleets = true,
                                       .on_replace = on_replace, .context = site});
    site->board = (struct board){tracker, .options = &options->hearing};
    site->rounds =
        (struct rounds){loop, tracker, .log_directories = &options->checkup->log_directories};

    /* The address comes first, since a large cluster takes a while to load. */
    AUTO(http_server_free) struct http_server *server = NULL;
    if (gate_make_token(&site->gate, err) < 0 ||
        http_server_start_local(loop, options->address, USUAL_PORT, &UI_SERVICE, site, &server,
                                err) < 0)
        return -1;
    site->gate.address = http_server_address(server);

    SCOPED(browser_launch_free) struct browser_launch launch = {0};
    if (tracker_load(tracker, err) < 0 || announce(&site->gate, options->opens, &launch, err) < 0)
        return -1;
    tracker_run(tracker);
    rounds_free(&site->rounds);
    board_free(&site->board);
    return EXIT_ALL_WELL;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    SCOPED(checkup_free) struct checkup checkup = {0};
    struct ui_options options = {&checkup, .opens = browser_is_at_hand()};
    const struct flag flags[] = {
        {.more = checkup_flags(arena, &checkup, false)},
        {"listen", 0, "HOST:PORT",
         "On loopback. Default: 127.0.0.1:" USUAL_PORT ", or any port if that is taken.",
         .text = &options.address},
        {"open", 0, NULL, "Open the page in a browser. Default: at a terminal that has a display.",
         .truth = &options.opens},
        {.more = hearing_flags(arena, &options.hearing)},
        {0},
    };
    if (flags_parse(invocation, flags, 0, err) < 0 || checkup_find_logs(&checkup, err) < 0)
        return -1;
    return serve(&options, &(struct site){0}, err);
}

const struct command COMMAND_UI = {
    .name = "ui",
    .operands = "",
    .summary = "Serve a live page of the cards, queues, waiting pods and findings",
    .description =
        "Prints the URL of a page on loopback, and serves it until it is interrupted. The page\n"
        "follows the cluster, or the files as they change. berth reads with your credentials and\n"
        "writes nothing; whoever has the URL, and can reach this machine's loopback, sees the "
        "same.",
    .example = "berth ui --context production",
    .is_daemon = true,
    .run = run,
};
