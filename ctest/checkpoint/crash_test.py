"""A save that is killed, or whose disk fills, leaves a whole file. Usage: crash_test.py SAVER"""

import itertools
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAVER = sys.argv[1]


def saved_step(file: Path) -> int:
    return int(subprocess.check_output([SAVER, "load", file]))


def save(file: Path, step: int, times: int = 1) -> list[str]:
    return [SAVER, "save", str(file), str(step), str(times)]


def check_refusal(file: Path, outcome: subprocess.CompletedProcess[str], cause: str) -> None:
    """One message, an orderly exit, and no draft left."""
    assert (outcome.returncode, outcome.stderr) == (1, ""), outcome
    assert str(file) in outcome.stdout and cause in outcome.stdout, outcome
    assert list(file.parent.iterdir()) == [file]


def kill_at_random_moments(file: Path) -> None:
    moments = random.Random(1)
    interrupted = 0
    for _ in range(25):
        before = saved_step(file)
        with subprocess.Popen(save(file, before + 1, 10**6)) as saver:
            time.sleep(moments.uniform(0.01, 0.1))
            saver.kill()
        assert saved_step(file) >= before
        drafts = len(list(file.parent.iterdir())) - 1
        assert drafts <= 1
        interrupted += drafts
    assert interrupted > 0


def save_on_disk(file: Path, setting: str, value: int) -> bool:
    """Whether it succeeded."""
    subprocess.check_call(save(file, 1))
    disk = os.environ | {setting: str(value)}
    outcome = subprocess.run(save(file, 2), env=disk, capture_output=True, text=True, check=False)
    if outcome.returncode != 0:
        check_refusal(file, outcome, "No space left")
    # The last sync is the folder's, when the new file is in place.
    assert saved_step(file) == (2 if outcome.returncode == 0 or "is in place" in outcome.stdout else 1)
    return outcome.returncode == 0


def fill_the_disk(file: Path) -> None:
    size = file.stat().st_size
    for room in (0, 100, 4096, 20_000, 50_000, size // 2, size - 1, size, size + 4096, size + 8192):
        assert not save_on_disk(file, "DISK_BYTES", room)
    assert save_on_disk(file, "DISK_BYTES", size + 100_000)
    needed = next(syncs for syncs in itertools.count() if save_on_disk(file, "DISK_SYNCS", syncs))
    assert needed >= 2


def limit_the_size_of_files(file: Path) -> None:
    before = saved_step(file)
    for size in (0, 1000, file.stat().st_size - 1):

        def limit(size: int = size) -> None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        outcome = subprocess.run(save(file, before + 1), preexec_fn=limit, capture_output=True, text=True, check=False)
        check_refusal(file, outcome, "File too large")
        assert saved_step(file) == before


with tempfile.TemporaryDirectory() as folder:
    checkpoint = Path(folder) / "state.h5"
    subprocess.check_call(save(checkpoint, 0))
    kill_at_random_moments(checkpoint)
    fill_the_disk(checkpoint)
    limit_the_size_of_files(checkpoint)
