#include "brood-pmix/pulls.h"

#include "brood-pmix/uplink.h"
#include "brood-pmix/values.h"

enum {
    /* The handler that libpmix sets up in every tool, which writes to the tool's own streams. */
    DEFAULT_HANDLER = 0
};

struct stream_name {
    uint32_t job, rank, channel;
};

struct pull {
    LIST_ENTRY(pull) entry;
    struct tool *tool;
    size_t handler;
    uint32_t *watchers; /* the first one's number is the pull's too */
    Proc *sources;
    struct peer_request *awaiting_reply; /* until the head has replied to each Watch */
    uint64_t *tags;
    size_t replies;
    bool owns;
    uint32_t owned_job;
    struct tags tags_wanted;
    struct {
        struct stream_name key;
        bool value;
    } * open_lines;
    /* One named job may descend from another. A stream is taken from the first watcher to get it.
     */
    struct {
        struct stream_name key;
        uint32_t value;
    } * processes;
};

static LIST_HEAD(, pull) pulls;
static struct {
    uint32_t key;
    struct pull *value;
} * pull_of_watcher;

static const struct {
    Channel ours;
    pmix_iof_channel_t theirs;
} CHANNELS[] = {{CHANNEL__STDOUT, PMIX_FWD_STDOUT_CHANNEL},
                {CHANNEL__STDERR, PMIX_FWD_STDERR_CHANNEL},
                {CHANNEL__STDDIAG, PMIX_FWD_STDDIAG_CHANNEL}};

static uint32_t channels_from_pmix(pmix_iof_channel_t theirs)
{
    uint32_t ours = 0;
    for (size_t i = 0; i < COUNT_OF(CHANNELS); i++)
        if (theirs & CHANNELS[i].theirs)
            ours |= CHANNELS[i].ours;
    return ours;
}

/* brood's own notices count as diagnostics. */
static pmix_iof_channel_t channel_to_pmix(Channel ours)
{
    for (size_t i = 0; i < COUNT_OF(CHANNELS); i++)
        if (ours == CHANNELS[i].ours)
            return CHANNELS[i].theirs;
    return PMIX_FWD_STDDIAG_CHANNEL;
}

static struct pull *pull_create(struct tool *tool, size_t handler)
{
    struct pull *pull = NEW(struct pull);
    pull->tool = tool;
    pull->handler = handler;
    LIST_INSERT_HEAD(&pulls, pull, entry);
    return pull;
}

static uint32_t add_watcher(struct pull *pull)
{
    uint32_t watcher = tools_new_watcher();
    arrput(pull->watchers, watcher);
    hmput(pull_of_watcher, watcher, pull);
    return watcher;
}

static void pull_destroy(struct pull *pull)
{
    LIST_REMOVE(pull, entry);
    FOR_EACH (watcher, pull->watchers) {
        endpoint_send(uplink, HEAD, PB(unwatch, .watcher = *watcher), NULL);
        (void)hmdel(pull_of_watcher, *watcher);
    }
    FOR_EACH (tag, pull->tags)
        endpoint_cancel(uplink, *tag);
    if (pull->awaiting_reply)
        request_reply(pull->awaiting_reply, PMIX_ERR_NOT_FOUND, NULL);
    arrfree(pull->watchers);
    arrfree(pull->sources);
    arrfree(pull->tags);
    hmfree(pull->processes);
    hmfree(pull->open_lines);
    free(pull);
}

static void on_watching(void *context, struct frame *reply)
{
    struct pull *pull = context;
    if (reply_failure(reply)) {
        pull_destroy(pull);
    } else if (++pull->replies == arrlenu(pull->watchers)) {
        request_reply(pull->awaiting_reply, PMIX_SUCCESS, &(size_t){pull->watchers[0]});
        pull->awaiting_reply = NULL;
    }
}

/* Several ranks of one job share a watcher of the whole job, and is_wanted() picks them out. */
static void watch_job(struct pull *pull, const Proc *first, uint32_t channels)
{
    bool one_rank = first->job && first->rank != EVERY_RANK;
    FOR_EACH (source, pull->sources) {
        if (source < first && source->job == first->job)
            return;
        one_rank &= source->job != first->job || source->rank == first->rank;
    }
    Watch *watch = PB(watch, .watcher = add_watcher(pull), .job = first->job, .channels = channels,
                      .one_rank = one_rank, .rank = first->rank, .may_be_future = true);
    arrput(pull->tags, uplink_request(HEAD, watch, NULL, on_watching, pull));
}

void pulls_begin(struct peer_request *request, const struct pull_request *wanted)
{
    struct tool *tool = tools_find(internals_caller());
    if (!tool || !wanted->source_count) {
        request_reply(request, tool ? PMIX_ERR_BAD_PARAM : PMIX_ERR_NO_PERMISSIONS, NULL);
        return;
    }
    struct pull *pull = pull_create(tool, wanted->handler);
    pull->awaiting_reply = request;
    for (size_t i = 0; i < wanted->source_count; i++) {
        Proc source = proc_from_pmix(&wanted->sources[i]);
        bool every_job = !wanted->sources[i].nspace[0];
        if (!source.job && !every_job) {
            pull_destroy(pull);
            return;
        }
        arrput(pull->sources, source);
    }
    FOR_EACH (source, pull->sources)
        watch_job(pull, source, channels_from_pmix(wanted->channels));
}

void pulls_end(struct peer_request *request, size_t number)
{
    struct pull *pull = hmget(pull_of_watcher, (uint32_t)number);
    bool found = pull && !pull->owns && pull->tool->peer == internals_caller();
    if (found)
        pull_destroy(pull);
    request_reply(request, found ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, NULL);
}

/* A job outlives the tool that spawned it, but must not wait for more input from it. */
static void end_input(uint32_t job)
{
    if (job)
        endpoint_send(uplink, HEAD, PB(input, .job = job, .end = true), NULL);
}

void pulls_end_all(const struct tool *tool)
{
    for (struct pull *pull = LIST_FIRST(&pulls), *next; pull; pull = next) {
        next = LIST_NEXT(pull, entry);
        if (pull->tool == tool) {
            end_input(pull->owned_job);
            pull_destroy(pull);
        }
    }
}

uint32_t pulls_own(struct tool *tool, struct tags tags)
{
    struct pull *pull = pull_create(tool, DEFAULT_HANDLER);
    pull->owns = true;
    pull->tags_wanted = tags;
    return add_watcher(pull);
}

bool pulls_has(uint32_t watcher)
{
    return hmget(pull_of_watcher, watcher);
}

void pulls_started(uint32_t watcher, uint32_t job)
{
    struct pull *pull = hmget(pull_of_watcher, watcher);
    if (!pull) {
        /* The first Unwatch may have come while the Submit still waited for new hosts. */
        end_input(job);
        endpoint_send(uplink, HEAD, PB(unwatch, .watcher = watcher), NULL);
    } else if (!job) {
        pull_destroy(pull);
    } else {
        pull->owned_job = job;
        tool_pause(pull->tool);
    }
}

void pulls_announced(uint32_t watcher)
{
    struct pull *pull = hmget(pull_of_watcher, watcher);
    if (pull)
        tool_resume(pull->tool);
}

static bool is_wanted(struct pull *pull, const Output *output)
{
    bool job_named = false;
    FOR_EACH (source, pull->sources) {
        if (source->job && source->job != output->job)
            continue;
        if (source->rank == EVERY_RANK || source->rank == output->rank)
            return true;
        job_named = true;
    }
    return !job_named;
}

static bool is_first_watcher(struct pull *pull, const Output *output)
{
    if (arrlenu(pull->watchers) == 1)
        return true;
    struct stream_name name = {output->job, output->rank, output->channel};
    if (!hmget(pull->processes, name))
        hmput(pull->processes, name, output->watcher);
    return hmget(pull->processes, name) == output->watcher;
}

static void consume(uint32_t watcher, const struct blob *bytes)
{
    endpoint_send(uplink, HEAD,
                  PB(consumed, .watcher = watcher, .cost = output_cost(blob_length(bytes))), NULL);
}

static struct blob *with_tags(struct pull *pull, const pmix_proc_t *source,
                              const struct queued_output *output)
{
    struct tags tags = pull->tags_wanted;
    if (!output->job || !(tags.name || tags.rank || tags.time))
        return blob_hold(output->bytes);
    struct stream_name stream = {output->job, output->rank, output->detail};
    bool in_line = hmget(pull->open_lines, stream);
    hmput(pull->open_lines, stream, output->bytes->data[output->bytes->length - 1] != '\n');
    return tags_apply(tags, source, output->detail, output->bytes, in_line);
}

static void deliver_text(struct tool *tool, const struct queued_output *output)
{
    struct pull *pull = hmget(pull_of_watcher, output->watcher);
    if (!pull)
        return;
    pmix_proc_t source = output->job ? proc_to_pmix(output->job, output->rank) : proc_of_server();
    bool merged = pull->tags_wanted.merge && output->detail == CHANNEL__STDERR;
    struct blob *bytes = with_tags(pull, &source, output);
    peer_send_output(tool->peer, pull->handler, &source,
                     channel_to_pmix(merged ? CHANNEL__STDOUT : output->detail), bytes);
    blob_release(bytes);
}

static void deliver_output(struct tool *tool, const struct queued_output *output)
{
    deliver_text(tool, output);
    consume(output->watcher, output->bytes);
}

void pulls_take_output(const Output *output, struct blob *bytes)
{
    struct pull *pull = hmget(pull_of_watcher, output->watcher);
    if (!pull)
        return;
    if (pull->awaiting_reply || !blob_length(bytes) || !is_wanted(pull, output) ||
        !is_first_watcher(pull, output)) {
        consume(output->watcher, bytes);
        return;
    }
    tool_enqueue(pull->tool, &(struct queued_output){
                                 .deliver = deliver_output,
                                 .bytes = bytes,
                                 .watcher = output->watcher,
                                 .job = output->channel == CHANNEL__NOTICE ? 0 : output->job,
                                 .rank = output->rank,
                                 .detail = output->channel});
}

void pulls_take_gap(const Gap *gap)
{
    struct pull *pull = hmget(pull_of_watcher, gap->watcher);
    if (!pull)
        return;
    char *text =
        xprintf("%llu bytes skipped, as this tool fell behind", (unsigned long long)gap->bytes);
    struct blob *bytes = notice_line(text);
    tool_enqueue(pull->tool, &(struct queued_output){.deliver = deliver_text,
                                                     .bytes = bytes,
                                                     .watcher = gap->watcher,
                                                     .detail = CHANNEL__NOTICE});
    blob_release(bytes);
    free(text);
}

static void retire(struct tool *tool, const struct queued_output *output)
{
    struct pull *pull = hmget(pull_of_watcher, output->watcher);
    if (pull)
        pull_destroy(pull);
}

/* A pull lasts until the tool ends it, but that of a spawn ends with the family. */
void pulls_take_ended(const Ended *ended)
{
    struct pull *pull = hmget(pull_of_watcher, ended->watcher);
    if (pull && pull->owns && ended->family)
        tool_enqueue(pull->tool,
                     &(struct queued_output){.deliver = retire, .watcher = ended->watcher});
}
