#include "cli/doctor.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/install.h"
#include "base/loop.h"
#include "base/random.h"
#include "base/text.h"
#include "cli/doctor_report.h"
#include "link/line_reader.h"
#include "process/child.h"
#include "tree/agent.h"
#include "tree/direct.h"
#include "tree/greeting.h"
#include "tree/self.h"

struct patient {
    size_t index;
    Agent agent;
    StartDaemon host;
    struct carrier *carrier; /* NULL once it has ended */
    struct line_reader *reader;
    int input; /* -1 once it is closed */
    bool heeded;
    bool awaited;
    bool spoke; /* the probe has, rather than only a login script */
    const char *contact;
};

static struct {
    struct arena *arena;
    const DvmSpec *dvm;
    struct patient *patients;
    struct finding *findings;
    size_t n_findings;
    size_t awaited;
    const char *directory;
    char secret[SECRET_SIZE];
} doctor;

static void note(const struct patient *patient, enum verdict verdict, enum topic topic,
                 const char *text)
{
    struct finding finding = {patient->index, verdict, topic, arena_strdup(doctor.arena, text)};
    PB_APPEND(doctor.arena, &doctor, findings, finding);
}

static void await(struct patient *patient, bool awaited)
{
    if (patient->awaited == awaited)
        return;
    patient->awaited = awaited;
    if (awaited)
        doctor.awaited++;
    else if (!--doctor.awaited)
        loop_stop();
}

static void hear(void *context, char *line)
{
    struct patient *patient = context;
    if (!line || !*line || !patient->heeded)
        return;
    struct greeting greeting;
    if (greeting_parse(line, &greeting)) {
        if (!greeting.same_build)
            note(patient, PROBLEM, TOPIC_BROOD, ANOTHER_BUILD);
        return;
    }
    const char *at = text_starts_with(line, PROBE_MARK) ? line + strlen(PROBE_MARK) : "";
    if (strlen(at) < 4 || at[0] < '0' || at[0] > '0' + CONTACT || at[2] < '0' ||
        at[2] >= '0' + TOPIC_COUNT) {
        carrier_overhear(patient->carrier, line, strlen(line) + 1);
        return;
    }
    enum verdict verdict = at[0] - '0';
    enum topic topic = at[2] - '0';
    patient->spoke = true;
    if (verdict == CONTACT || (topic == TOPIC_NETWORK && patient->contact))
        await(patient, false);
    if (verdict == CONTACT)
        patient->contact = arena_strdup(doctor.arena, at + 4);
    else
        note(patient, verdict, topic, at + 4);
}

/* Whether a daemon would be tried again, through the remote shell. */
static bool falls_back(const struct patient *patient)
{
    return !patient->spoke && patient->host.allocated && doctor.dvm->scheduler->may_fall_back;
}

static void give_up_on(struct patient *patient, const char *what, enum verdict verdict)
{
    char *account = NULL;
    text_append(&account, "%s", what);
    carrier_account(patient->carrier, &account);
    /* A shell's statuses for a program that it could not run. */
    bool lacks_brood = strstr(account, "exited with 127") || strstr(account, "exited with 126");
    if (lacks_brood && !patient->spoke)
        note(patient, verdict, TOPIC_BROOD,
             arena_printf(doctor.arena, "it must run as %s there too%s", install_program(),
                          account + strlen(what)));
    else
        note(patient, verdict, patient->spoke ? TOPIC_BROOD : TOPIC_LOGIN, account);
    arrfree(account);
    patient->contact = NULL;
}

static void admit(struct patient *patient);

static void on_ended(void *context)
{
    struct patient *patient = context;
    line_reader_destroy(patient->reader);
    bool failed = patient->awaited && patient->heeded, again = failed && falls_back(patient);
    if (failed)
        give_up_on(patient, patient->spoke ? "the checks broke off" : "failed",
                   again ? WARNING : PROBLEM);
    carrier_destroy(patient->carrier);
    patient->carrier = NULL;
    fd_close(&patient->input);
    if (again) {
        patient->agent = AGENT__REMOTE_SHELL;
        patient->host.allocated = NULL;
        admit(patient);
    }
    await(patient, patient->carrier);
}

static struct carrier *start_probe(struct patient *patient, int *output, struct error *error)
{
    /* The daemon only greets, which tells its build as it would tell a job. */
    static char script[] = "\"$0\" daemon </dev/null 2>/dev/null; exec \"$0\" \"$@\"";
    const DvmSpec *dvm = doctor.dvm;
    struct agent_order order = {
        .own = {dvm->rsh, dvm->n_rsh},
        .hosts = (const StartDaemon *[]){&patient->host},
        .host_count = 1,
        .command = (char *[]){"/bin/sh", "-c", script, (char *)install_program(), PROBE_COMMAND,
                              BROOD_VERSION, (char *)doctor.directory, NULL},
    };
    if (patient->host.allocated)
        order.own = (struct words){dvm->scheduler->command, dvm->scheduler->n_command};
    return agent_start(patient->agent, &order, &patient->input, output, on_ended, patient, error);
}

static void admit(struct patient *patient)
{
    struct error error;
    int output;
    patient->carrier = start_probe(patient, &output, &error);
    if (!patient->carrier) {
        note(patient, PROBLEM, TOPIC_LOGIN, error.text);
        return;
    }
    patient->reader = line_reader_create(output, hear, patient);
    patient->heeded = true;
    dprintf(patient->input, "%s\n", doctor.secret);
    if (agent_of(patient->agent)->streams_are_late)
        fd_close(&patient->input);
    await(patient, true);
}

static void dismiss(struct patient *patient, int signal)
{
    patient->heeded = false;
    fd_close(&patient->input);
    carrier_dismiss(patient->carrier, signal);
}

static void on_deadline(void *context)
{
    double seconds = *(const uint32_t *)context / 1000.0;
    for (size_t i = 0; i < doctor.dvm->n_hosts; i++) {
        struct patient *patient = &doctor.patients[i];
        if (!patient->awaited)
            continue;
        give_up_on(patient,
                   arena_printf(doctor.arena, "%s in %g s",
                                patient->spoke ? "the checks did not end" : "no answer", seconds),
                   PROBLEM);
        dismiss(patient, SIGTERM);
        await(patient, false);
    }
}

static void wait_for_answers(uint32_t timeout_ms)
{
    struct trigger *deadline = trigger_timer(on_deadline, &timeout_ms);
    trigger_after(deadline, timeout_ms);
    if (doctor.awaited)
        loop_run();
    trigger_destroy(deadline);
}

/* In a ring, so that each host calls and is called, at a cost that follows their number. */
static void introduce_neighbours(void)
{
    struct patient **ring = NULL;
    for (size_t i = 0; i < doctor.dvm->n_hosts; i++) {
        if (doctor.patients[i].input >= 0 && text_given(doctor.patients[i].contact))
            arrput(ring, &doctor.patients[i]);
    }
    for (size_t i = 0; arrlenu(ring) > 1 && i < arrlenu(ring); i++) {
        const struct patient *next = ring[(i + 1) % arrlenu(ring)];
        dprintf(ring[i]->input, "%s %s\n", doctor.dvm->hosts[next->index]->name, next->contact);
        await(ring[i], true);
    }
    arrfree(ring);
}

static void discharge_all(void)
{
    for (size_t i = 0; i < doctor.dvm->n_hosts; i++) {
        struct patient *patient = &doctor.patients[i];
        if (!patient->carrier)
            continue;
        dismiss(patient, 0);
        await(patient, true);
    }
    if (doctor.awaited)
        loop_run();
}

static void on_signal(int signal)
{
    if (signal == SIGCHLD)
        children_reap();
}

int command_doctor(struct invocation *invocation)
{
    const DvmSpec *dvm = doctor.dvm = invocation->dvm;
    doctor.arena = &invocation->arena;
    doctor.patients = ARENA_ARRAY(doctor.arena, struct patient, dvm->n_hosts);
    doctor.directory = invocation->job->cwd;
    random_hex(doctor.secret, sizeof doctor.secret);
    self.open_files = open_files_raise();
    loop_init(LOOP_MANY_DESCRIPTORS);
    loop_catch_signals((const int[]){SIGCHLD, SIGPIPE, 0}, on_signal);

    for (size_t i = 0; i < dvm->n_hosts; i++) {
        struct patient *patient = &doctor.patients[i];
        patient->index = i;
        patient->host = *PB(start_daemon, .host = dvm->hosts[i]->name, .port = dvm->hosts[i]->port);
        patient->agent = agent_choose(dvm, patient->host.host, &patient->host.allocated);
        admit(patient);
    }
    wait_for_answers(dvm->start_timeout_ms);
    introduce_neighbours();
    wait_for_answers(PROBE_DIAL_MS + dvm->start_timeout_ms);
    discharge_all();
    return doctor_report(doctor.arena, dvm, doctor.findings, doctor.n_findings);
}
