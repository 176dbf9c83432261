"""The cache gives right results whatever happens to its folder, and touches only its own files."""

import gc
import json
import os
import signal
import subprocess
import sys
import time

import llvmlite.binding
import numpy as np
import pytest
from support import Const, Input, one_operator, run_litejit

from litejit.cli import main
from litejit.native import available_targets, cache
from litejit.runtime import compiler

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions and limits")

X = np.arange(8, dtype=np.float32)
KEYS = [f"{n:064x}" for n in range(6)]
CHILD = """
import resource, signal, sys
import numpy as np
import litejit
{setup}
interpreter = litejit.Interpreter(sys.argv[1])
interpreter.allocate_tensors()
interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.arange(8, dtype=np.float32))
interpreter.invoke()
assert interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).tolist() == list(range(1, 9))
print("compiled" if "litejit.runtime.compiler" in sys.modules else "loaded")
"""
FULL_DISK = "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LITEJIT_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("LITEJIT_TARGET", "LITEJIT_GUARD_PAGES", "LITEJIT_CACHE_MEGABYTES"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "cache"


def adding(amount):
    return one_operator("ADD", [Input(X), Const(np.float32([amount]))], np.float32)


@pytest.fixture
def compiles(monkeypatch):
    """Runs a model, checks its result, and says whether it had to be compiled."""
    calls, original = [], compiler.compile_graph
    monkeypatch.setattr(compiler, "compile_graph", lambda *arguments: calls.append(1) or original(*arguments))

    def run(amount=1, x=X):
        calls.clear()
        gc.collect()  # Live interpreters share their programs.
        np.testing.assert_array_equal(run_litejit(adding(amount), [x])[0], x + amount)
        return bool(calls)

    return run


@pytest.fixture
def entry(compiles):
    """The file of a model that adds 1, alone in the cache."""
    compiles(0)  # The driver is stored once in a process.
    cache.clear()
    assert compiles()
    [file] = cache.files()
    return cache.folder() / file.path


@pytest.fixture
def start(tmp_path):
    (tmp_path / "model.tflite").write_bytes(adding(1))

    def run(setup=""):
        command = [sys.executable, "-B", "-c", CHILD.format(setup=setup), tmp_path / "model.tflite"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    return run


def outcome(process):
    return process.communicate()[0].strip(), process.returncode


def test_blobs_come_back_aligned():
    blobs = [b"abc", b"", memoryview(bytes(range(200)))]
    cache.save(KEYS[0], {"a": [1, None]}, blobs)
    header, loaded = cache.load(KEYS[0])
    assert (header, loaded) == ({"a": [1, None]}, blobs)
    assert np.frombuffer(loaded[2], np.uint8).ctypes.data % 64 == 0


def test_is_private_whatever_the_umask(folder):
    previous = os.umask(0)
    try:
        cache.save(KEYS[0], None, [])
    finally:
        os.umask(previous)
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_header_is_json_and_not_pickle(entry):
    content = entry.read_bytes()
    key, header, _ = json.loads(content[12 : 12 + int.from_bytes(content[4:12])])
    assert key == entry.stem and header["steps"]


@pytest.mark.parametrize("mode", [0o620, 0o602])
def test_entry_that_others_can_write_is_rebuilt(entry, compiles, mode):
    entry.chmod(mode)
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize("mode", [0o770, 0o1777])
def test_folder_that_others_can_write_is_not_used(entry, folder, compiles, mode):
    folder.chmod(mode)
    assert compiles() and compiles(2)
    assert list(folder.iterdir()) == [entry]


def test_another_users_cache_is_not_used(entry, compiles, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
    assert compiles()


@pytest.mark.parametrize("kind", ["link", "pipe"])
def test_entry_that_is_no_plain_file_is_rebuilt(entry, compiles, tmp_path, kind):
    moved = entry.rename(tmp_path / "moved")
    entry.symlink_to(moved) if kind == "link" else os.mkfifo(entry, 0o600)
    assert [compiles(), compiles()] == [True, False]


def test_every_changed_byte_and_truncation_is_noticed(folder):
    cache.save(KEYS[0], [1, 2], [b"code", b"weights"])
    [path] = folder.iterdir()
    good = path.read_bytes()
    for n in range(len(good)):
        for damaged in (good[:n], bytes(n), good[:n] + bytes([good[n] ^ 1]) + good[n + 1 :], good + bytes(n + 1)):
            path.write_bytes(damaged)
            assert cache.load(KEYS[0]) is None


def test_damaged_entry_is_rebuilt(entry, compiles):
    entry.write_bytes(entry.read_bytes()[:-1])
    assert [compiles(), compiles()] == [True, False]


def test_entry_renamed_to_another_key_is_rebuilt(entry, folder, compiles):
    compiles(2)
    [other] = set(folder.iterdir()) - {entry}
    other.replace(entry)
    assert [compiles(), compiles()] == [True, False]


def test_model_and_shape_are_in_the_key(entry, compiles):
    assert [compiles(), compiles(2), compiles(1, X[:5]), compiles()] == [False, True, True, False]


def test_target_is_in_the_key(compiles, monkeypatch):
    for expected in (True, False):
        for target in available_targets()[1:]:
            monkeypatch.setenv("LITEJIT_TARGET", target)
            assert compiles() == expected


@pytest.mark.parametrize(
    "change",
    [
        (np, "__version__", "9.0"),
        (llvmlite, "__version__", "9.0"),
        (llvmlite.binding, "llvm_version_info", (99, 0, 0)),
        (sys, "version_info", (3, 99)),
        (cache, "_IMPORTED_SOURCE", b"other"),
    ],
    ids=lambda change: change[1],
)
def test_tools_are_in_the_key(change):
    before = cache.key_of("facts")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(*change)
        after = cache.key_of("facts")
    assert before != after


def test_nothing_is_stored_once_the_source_has_changed(tmp_path, monkeypatch):
    source = tmp_path / "package" / "passes" / "fuse.py"
    source.parent.mkdir(parents=True)
    source.write_text("a = 1")
    monkeypatch.setattr(cache, "_PACKAGE", str(tmp_path / "package"))
    monkeypatch.setattr(cache, "_IMPORTED_SOURCE", cache._source_digest())
    cache.save(KEYS[0], None, [])
    before = source.stat()
    source.write_text("a = 2")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    cache.save(KEYS[1], None, [])
    assert cache.load(KEYS[0]) and not cache.load(KEYS[1])


def test_nothing_is_stored_without_source_files(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_PACKAGE", str(tmp_path))
    monkeypatch.setattr(cache, "_IMPORTED_SOURCE", cache._source_digest())
    cache.save(KEYS[0], None, [])
    assert not cache.files()


def test_parallel_processes_leave_a_usable_cache(start):
    assert [outcome(process)[1] for process in [start() for _ in range(4)]] == [0] * 4
    assert not any(file.is_partial for file in cache.files())
    assert outcome(start()) == ("loaded", 0)


def test_reader_sees_whole_entries_while_others_write():
    writing = f"from litejit.native import cache\nfor n in range(40): cache.save({KEYS[0]!r}, n, [bytes([n]) * 10**6])"
    cache.save(KEYS[0], 0, [bytes(10**6)])
    writers = [subprocess.Popen([sys.executable, "-c", writing]) for _ in range(2)]
    while any(writer.poll() is None for writer in writers):
        n, [blob] = cache.load(KEYS[0])
        assert bytes(blob) == bytes([n]) * 10**6
    assert [writer.returncode for writer in writers] == [0, 0] and cache.load(KEYS[0])[0] == 39


def test_kill_in_mid_write(start):
    killed = start(f"signal.signal(signal.SIGXFSZ, signal.SIG_DFL); {FULL_DISK}")
    assert outcome(killed) == ("", -signal.SIGXFSZ)
    [partial] = cache.files()
    assert partial.is_partial and partial.size == 100
    assert outcome(start()) == ("compiled", 0)
    assert partial in cache.files()  # Its writer could be alive.
    os.utime(partial.path, (0, time.time() - cache.STALE_SECONDS - 1))
    cache.save(KEYS[0], None, [])
    assert not os.path.exists(partial.path)


def test_full_disk(start, folder):
    assert outcome(start(FULL_DISK)) == ("compiled", 0)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("kind", ["read-only", "file"])
def test_home_that_cannot_be_written(compiles, tmp_path, monkeypatch, kind):
    if kind == "read-only" and os.geteuid() == 0:
        pytest.skip("root ignores permissions")
    home = tmp_path / "home"
    home.mkdir(0o500) if kind == "read-only" else home.touch()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("LITEJIT_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert cache.folder().is_relative_to(home)
    assert compiles() and compiles()


def test_read_only_cache_is_still_read(entry, compiles, monkeypatch):
    def refuse(*arguments):
        raise OSError("read-only file system")

    monkeypatch.setattr(os, "utime", refuse)
    assert not compiles()


def fill(folder, keys):
    for age, key in enumerate(keys):
        cache.save(key, None, [bytes(300_000)])
        os.utime(folder / f"{key}.litejit", (age, age))


@pytest.mark.parametrize("bound", ["size", "count"])
def test_least_recently_used_goes_first(folder, monkeypatch, bound):
    if bound == "size":
        monkeypatch.setenv("LITEJIT_CACHE_MEGABYTES", "1")
    else:
        monkeypatch.setattr(cache, "MAX_ENTRIES", 3)
    fill(folder, KEYS[:3])
    cache.load(KEYS[0])
    cache.save(KEYS[3], None, [bytes(300_000)])
    assert [bool(cache.load(key)) for key in KEYS[:4]] == [True, False, True, True]


def test_entry_above_the_limit_displaces_nothing(folder, monkeypatch):
    monkeypatch.setenv("LITEJIT_CACHE_MEGABYTES", "1")
    fill(folder, KEYS[:1])
    cache.save(KEYS[1], None, [bytes(10**6)])
    assert cache.load(KEYS[0]) and not cache.load(KEYS[1])


def test_bad_limit_is_named(monkeypatch):
    monkeypatch.setenv("LITEJIT_CACHE_MEGABYTES", "1GB")
    with pytest.raises(ValueError, match="LITEJIT_CACHE_MEGABYTES"):
        cache.save(KEYS[0], None, [])


def test_only_own_files_are_deleted(folder, monkeypatch):
    monkeypatch.setenv("LITEJIT_CACHE_MEGABYTES", "1")
    folder.mkdir(0o700)
    (folder / f"{'a' * 64}.litejit").mkdir()
    names = [
        "notes.litejit",
        "film.partial",
        "b" * 64,
        f"{'c' * 64}.litejit.bak",
        f"{'a' * 64}.litejit/{KEYS[0]}.litejit",
    ]
    for name in names:
        (folder / name).write_bytes(bytes(10**6))
        os.utime(folder / name, (0, 0))
    (folder / f"{'d' * 64}.litejit").symlink_to(folder / names[0])
    theirs = set(folder.rglob("*"))
    fill(folder, KEYS)
    assert len(cache.clear()) == 3
    assert set(folder.rglob("*")) == theirs


def test_command_shows_and_clears(folder, capsys):
    def report(*flags):
        assert main(["cache", "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    assert report()["entries"] == 0 and not folder.exists()
    fill(folder, KEYS[:2])
    size = sum(path.stat().st_size for path in folder.iterdir())
    assert {"folder": str(folder), "entries": 2, "bytes": size, "private": True}.items() <= report().items()
    assert {"entries": 0, "freed_bytes": size}.items() <= report("--clear").items()
    folder.chmod(0o777)
    assert main(["cache"]) == 0 and "another user can write" in capsys.readouterr().out
