"""The logs that DVMs of schedulers' jobs leave behind."""

import os

from support import wait_until


def test_only_the_oldest_of_dvms_that_have_ended_are_removed(cluster, start_dvm, brood, tmp_path):
    cluster.env["XDG_STATE_HOME"] = str(tmp_path)
    folder = tmp_path / "brood"

    def start(job, host):
        dvm = start_dvm(using=brood.on(host).with_env(LSB_JOBID=job))
        log = folder / f"test.job{job}.{host}.log"
        wait_until(lambda: log.exists() and "starts" in log.read_text(), "the first line")
        return dvm, log

    def write(name, text):
        (folder / name).write_text(text)
        return folder / name

    running = [start(1, "node1")[1], start(2, "node2")[1]]
    dvm, stopped = start(3, "node2")
    dvm("stop")
    wait_until(lambda: "exited with 0" in stopped.read_text(), "the last line")
    whole = stopped.read_text()
    cut_short = whole.splitlines(keepends=True)[0]
    going = [stopped, write(f"{stopped.name}.old", ""), write("a.job4.node1.log", cut_short)]
    staying = [
        *running,
        write("a.job5.node2.log", cut_short),
        write("a.job5.inner.node1.log", cut_short),
        write("plain.node1.log", whole),
        write("notes.txt", whole),
    ]
    for path in going + staying:
        os.utime(path, (0, 0))
    staying += [write(f"a.job{job}.node3.log", whole) for job in range(100, 200)]

    staying.append(start(6, "node1")[1])
    assert set(folder.iterdir()) == set(staying)
