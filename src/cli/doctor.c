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
#include "cli/doctor_lines.h"
#include "cli/doctor_report.h"
#include "formats/host_name.h"
#include "process/child.h"
#include "process/remote_shell.h"
#include "tree/carrier.h"
#include "tree/direct.h"
#include "tree/self.h"

struct patient {
    size_t index;
    struct carrier *carrier; /* NULL once it has ended */
    struct line_reader *reader;
    int input; /* -1 once nothing more is wanted of it */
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
    struct host_index slurm_hosts;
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
    if (!line || !*line || patient->input < 0)
        return;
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

static void give_up_on(struct patient *patient, const char *what)
{
    char *account = NULL;
    text_append(&account, "%s", what);
    carrier_account(patient->carrier, &account);
    /* A shell's statuses for a program that it could not run. */
    bool lacks_brood = strstr(account, "exited with 127") || strstr(account, "exited with 126");
    if (lacks_brood && !patient->spoke)
        note(patient, PROBLEM, TOPIC_BROOD,
             arena_printf(doctor.arena, "it must run as %s there too%s", install_program(),
                          account + strlen(what)));
    else
        note(patient, PROBLEM, patient->spoke ? TOPIC_BROOD : TOPIC_LOGIN, account);
    arrfree(account);
    patient->contact = NULL;
}

static void on_ended(void *context)
{
    struct patient *patient = context;
    line_reader_destroy(patient->reader);
    if (patient->awaited && patient->input >= 0)
        give_up_on(patient, patient->spoke ? "the checks broke off" : "failed");
    carrier_destroy(patient->carrier);
    patient->carrier = NULL;
    fd_close(&patient->input);
    await(patient, false);
}

static char **probe_argv(const char *host, const char *directory)
{
    static char *const srun[] = {
        "srun",       "--nodes=1",       "--ntasks=1", "--ntasks-per-node=1", "--overlap",
        "--mpi=none", "--cpu-bind=none", "--chdir=/",  "--nodelist"};
    const char *probe[] = {install_program(), PROBE_COMMAND, BROOD_VERSION, directory, NULL};
    if (doctor.dvm->simulated || host_name_is_local(host))
        return arena_copy(doctor.arena, probe, sizeof probe);
    if (host_index_find(&doctor.slurm_hosts, host) < 0)
        return remote_shell_argv(doctor.arena, doctor.dvm->rsh, doctor.dvm->n_rsh, host, probe);
    /* No shell reads the words that srun passes on, so they are not quoted. */
    char **argv = arena_alloc(doctor.arena, sizeof srun + sizeof host + sizeof probe);
    memcpy(mempcpy(mempcpy(argv, srun, sizeof srun), &host, sizeof host), probe, sizeof probe);
    return argv;
}

static void admit(struct patient *patient, const char *directory, const char *secret)
{
    struct error error;
    int output;
    patient->carrier = carrier_start(probe_argv(doctor.dvm->hosts[patient->index]->name, directory),
                                     true, &patient->input, &output, on_ended, patient, &error);
    if (!patient->carrier) {
        error_prefix(&error, "cannot run the remote shell");
        note(patient, PROBLEM, TOPIC_LOGIN, error.text);
        return;
    }
    patient->reader = line_reader_create(output, hear, patient);
    dprintf(patient->input, "%s\n", secret);
    await(patient, true);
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
                                patient->spoke ? "the checks did not end" : "no answer", seconds));
        fd_close(&patient->input);
        carrier_dismiss(patient->carrier, SIGTERM);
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
        if (doctor.patients[i].carrier && text_given(doctor.patients[i].contact))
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
        fd_close(&patient->input);
        carrier_dismiss(patient->carrier, 0);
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
    for (size_t i = 0; i < dvm->n_slurm_hosts; i++)
        host_index_add(&doctor.slurm_hosts, dvm->slurm_hosts[i], i);
    char secret[SECRET_SIZE];
    random_hex(secret, sizeof secret);
    self.open_files = open_files_raise();
    loop_init(LOOP_MANY_DESCRIPTORS);
    loop_catch_signals((const int[]){SIGCHLD, SIGPIPE, 0}, on_signal);

    for (size_t i = 0; i < dvm->n_hosts; i++) {
        doctor.patients[i].index = i;
        admit(&doctor.patients[i], invocation->job->cwd, secret);
    }
    wait_for_answers(dvm->start_timeout_ms);
    introduce_neighbours();
    wait_for_answers(PROBE_DIAL_MS + dvm->start_timeout_ms);
    discharge_all();
    return doctor_report(doctor.arena, dvm, doctor.findings, doctor.n_findings);
}
