/* Memory is not written in the shared file: it is locked in it. A process that
 * holds N bytes of a card has a read lock on N + 1 bytes, in a stretch of its
 * own far past the file's end. The kernel drops such locks at exit, at exec and
 * on SIGKILL, and does not pass them on at fork. So nothing is ever stale or
 * half written, and no content of the file can falsify the sum.
 *
 * The content is one time per card, for the compute cap. It is not mapped,
 * because a truncated file would then kill the host with SIGBUS. flock makes a
 * read and the write after it one step. */
#include "ledger.h"

#include "lock.h"
#include "share.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROCESS_SPAN (INT64_C(1) << 44)
#define CARD_SPAN (PROCESS_SPAN * 4096)
#define MOST_BYTES ((uint64_t)PROCESS_SPAN - 2)
/* A later time in the file is damage. */
#define LONGEST_DEBT_NS (60 * SECOND)

static struct ledger {
    bool tried;
    int fd;
    struct account {
        uint64_t bytes;
        bool has_stretch;
        off_t stretch;
        int64_t spent_until_ns;
    } cards[MOST_CARDS];
} ledger = {.fd = -1};

/* The file appears with its final mode, so no umask can shut out another user
 * even briefly. */
static void create_file(const char *path)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return;
    if (fchmod(fd, 0666) < 0 || (link(draft, path) < 0 && errno != EEXIST))
        guest_warn("cannot create %s: %s", path, strerror(errno));
    unlink(draft);
    close(fd);
}

static int open_file(const char *path)
{
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    if (access(path, F_OK) < 0)
        create_file(path);
    int fd = open(path, O_RDWR | flags);
    if (fd < 0)
        fd = open(path, O_RDONLY | flags);
    if (fd < 0)
        guest_warn("cannot open %s: %s; this process is limited apart from the others", path,
                   strerror(errno));
    return fd;
}

static void start_afresh_in_child(void)
{
    if (ledger.fd >= 0)
        close(ledger.fd);
    ledger = (struct ledger){.fd = -1};
}

static struct lock lock = LOCK(start_afresh_in_child);

static void lock_process(void)
{
    lock_take(&lock);
    if (!ledger.tried)
        ledger.fd = open_file(share()->ledger_path);
    ledger.tried = true;
}

static void lock_container(void)
{
    lock_process();
    while (ledger.fd >= 0 && flock(ledger.fd, LOCK_EX) < 0 && errno == EINTR)
        continue;
}

static void unlock_container(void)
{
    if (ledger.fd >= 0)
        flock(ledger.fd, LOCK_UN);
    lock_drop(&lock);
}

/* Any one lock of another process between `start` and `end`. */
static bool find_lock(off_t start, off_t end, struct flock *ret)
{
    *ret = (struct flock){.l_type = F_WRLCK, .l_start = start, .l_len = end - start};
    return start < end && fcntl(ledger.fd, F_GETLK, ret) == 0 && ret->l_type != F_UNLCK;
}

static uint64_t held_by_others(off_t start, off_t end)
{
    uint64_t bytes = 0;
    for (struct flock range; find_lock(start, end, &range);) {
        /* One that is not of our making hides the rest. */
        if (range.l_start < start || range.l_len <= 0 || range.l_len > PROCESS_SPAN)
            break;
        bytes += (uint64_t)range.l_len - 1 + held_by_others(start, range.l_start);
        start = range.l_start + PROCESS_SPAN;
    }
    return bytes;
}

static uint64_t held_by_all(int card)
{
    return ledger.cards[card].bytes + held_by_others(card * CARD_SPAN, (card + 1) * CARD_SPAN);
}

static bool claim_stretch(int card)
{
    struct account *account = &ledger.cards[card];
    struct flock range;
    for (off_t at = card * CARD_SPAN; at < (card + 1) * CARD_SPAN; at += PROCESS_SPAN) {
        if (!find_lock(at, at + 1, &range)) {
            account->stretch = at;
            return account->has_stretch = true;
        }
    }
    return false;
}

static bool set_lock(short type, off_t start, off_t length)
{
    struct flock range = {.l_type = type, .l_start = start, .l_len = length};
    return fcntl(ledger.fd, F_SETLK, &range) == 0;
}

static void grow(int card, uint64_t bytes)
{
    struct account *account = &ledger.cards[card];
    account->bytes = MIN(size_add(account->bytes, bytes), MOST_BYTES);
    if (ledger.fd < 0)
        return;
    if (!(account->has_stretch || claim_stretch(card)) ||
        !set_lock(F_RDLCK, account->stretch, (off_t)account->bytes + 1))
        WARN_ONCE("cannot lock %s; other processes do not see this one's memory",
                  share()->ledger_path);
}

bool ledger_reserve(int card, uint64_t bytes)
{
    lock_container();
    bool fits = size_add(held_by_all(card), bytes) <= MIN(share()->memory_bytes[card], MOST_BYTES);
    if (fits)
        grow(card, bytes);
    unlock_container();
    return fits;
}

void ledger_force(int card, uint64_t bytes)
{
    lock_container();
    grow(card, bytes);
    unlock_container();
}

void ledger_release(int card, uint64_t bytes)
{
    lock_process();
    struct account *account = &ledger.cards[card];
    account->bytes = size_subtract(account->bytes, bytes);
    off_t kept = (off_t)account->bytes + 1;
    if (account->has_stretch)
        set_lock(F_UNLCK, account->stretch + kept, PROCESS_SPAN - kept);
    lock_drop(&lock);
}

uint64_t ledger_used_bytes(int card)
{
    lock_process();
    uint64_t bytes = held_by_all(card);
    lock_drop(&lock);
    return bytes;
}

int64_t ledger_spend(int card, int64_t not_before_ns, int64_t cost_ns)
{
    int64_t shared_ns;
    const ssize_t size = sizeof(shared_ns);
    lock_container();
    int64_t latest_ns = guest_now_ns() + LONGEST_DEBT_NS;
    int64_t until_ns = MAX(ledger.cards[card].spent_until_ns, not_before_ns);
    if (pread(ledger.fd, &shared_ns, size, card * size) == size && shared_ns <= latest_ns)
        until_ns = MAX(until_ns, shared_ns);
    until_ns = MIN(until_ns + cost_ns, latest_ns);
    ledger.cards[card].spent_until_ns = until_ns;
    if (ledger.fd >= 0 && pwrite(ledger.fd, &until_ns, size, card * size) != size)
        WARN_ONCE("cannot write %s; other processes do not see this one's compute time",
                  share()->ledger_path);
    unlock_container();
    return until_ns;
}
