"""A pack arrives attached to a ticket, and may hold anything."""

import gzip
import io
import random
import re
import resource
import struct
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from harness import FABTRACE, TESTS, Trace, fabtrace, scratch
from harness.packets import PACKET_HEADER, end_packet_at
from harness.sanitizers import SANITIZED

MEMORY_CAP = 400 << 20
PROFILE = "run/host/1-1.profile"

# See include/codec.h and include/events.h.
EVENT_HEADER = struct.Struct("<QHHI")
FACT = 6
ALIVE_EPOCH_AT, HEARTBEAT_AT = 8, 60  # in the status row; `ending` follows the heartbeat


def member(name: str, **fields) -> tarfile.TarInfo:
    info = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


def archive(*members: tarfile.TarInfo, content: bytes = b"") -> bytes:
    """The members' headers, each followed by `content` however large it claims to be."""
    padded = content + bytes(-len(content) % tarfile.BLOCKSIZE)
    return gzip.compress(b"".join(info.tobuf(tarfile.GNU_FORMAT) + padded for info in members) + bytes(1024))


def refusal(pack: bytes, sandbox: Path | None = None) -> str:
    """What `why` says of the pack, under a memory cap. Nothing may be left, or written, around its scratch folder."""
    sandbox = sandbox or scratch()
    (sandbox / "tmp").mkdir()
    (sandbox / "pack.tar.gz").write_bytes(pack)
    done = subprocess.run(
        [FABTRACE, "why", "pack.tar.gz"],
        cwd=sandbox,
        env={"TMPDIR": str(sandbox / "tmp")},
        # A sanitizer reserves terabytes.
        preexec_fn=None if SANITIZED else lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert done.returncode == 2, done.stderr
    assert sorted(path.name for path in sandbox.rglob("*")) == ["pack.tar.gz", "tmp"]
    return done.stderr


def test_no_name_leads_outside():
    for name in ("../../1.profile", "run/../../../x/metadata", "{sandbox}/run/host/1.profile"):
        sandbox = scratch()
        assert "points outside the pack" in refusal(archive(member(name.format(sandbox=sandbox))), sandbox)


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.CHRTYPE])
def test_links_and_devices_are_refused(kind):
    sandbox = scratch()
    pack = archive(member("run/host", type=kind, linkname=str(sandbox)), member(PROFILE))
    assert "is a link or a device" in refusal(pack, sandbox)


@pytest.mark.parametrize("name", [PROFILE, "run/why.txt", "sites.jsonl"])
def test_a_pack_past_the_size_limit_is_refused_before_it_is_unpacked(name):
    assert "over the size limit" in refusal(archive(member(name, size=1 << 40)))


def test_many_files_that_add_up_to_a_bomb_are_refused():
    size = 50 << 20
    zeros = gzip.compress(bytes(size))
    pack = b"".join(gzip.compress(member(f"junk/{number}", size=size).tobuf()) + zeros for number in range(20))
    assert "over the size limit" in refusal(pack)


def test_too_many_files_are_refused():
    thousand = gzip.compress(member("junk").tobuf() * 1000)
    assert "over the limit of 200,000 files" in refusal(thousand * 201)


@pytest.mark.parametrize(
    "pack, complaint",
    [
        (b"", "is empty"),
        (b"Dear support,\n" * 100, "is not a pack"),
        (archive(member("notes.txt")), "holds no fabtrace run"),
        (archive(member(PROFILE, size=100_000), content=b"x"), "damaged or cut short"),
        (archive(member(PROFILE), member(PROFILE)), "twice"),
        (archive(member("sites.jsonl", size=4), content=b"[[[["), "line 1 of its sites.jsonl is damaged"),
        (archive(member("\x1b[2J/../x")), "points outside"),
    ],
    ids=["empty", "text", "foreign", "cut short", "repeated", "bad sites", "escape"],
)
def test_damage_is_named(pack, complaint):
    message = refusal(pack)
    assert complaint in message and "\x1b" not in message


def test_one_wrong_bit_never_gives_other_figures():
    good = TESTS / "corpus/format-1/pack.tar.gz"
    figures, chance, flipped = Trace(good).text("time", "--all", "--json"), random.Random(1), scratch() / "pack.tar.gz"
    for _ in range(40):
        pack = bytearray(good.read_bytes())
        pack[chance.randrange(len(pack))] ^= 1 << chance.randrange(8)
        flipped.write_bytes(pack)
        done = fabtrace("time", "--all", "--json", flipped, status=None)
        assert done.returncode == 2 or done.stdout == figures


@pytest.mark.parametrize("damage", ["checksum", "no trailer", "between files"])
def test_a_pack_is_checked_to_its_end(damage):
    stream = bytes(corpus_stream())
    tar = gzip.decompress(archive(member(PROFILE, size=len(stream)), content=stream))
    padded = gzip.compress(tar + bytes(1 << 20))
    packs = {
        "checksum": padded[:-8] + bytes(4) + padded[-4:],
        "no trailer": padded[:-8],
        "between files": gzip.compress(tar[:-1024]),
    }
    assert "damaged or cut short" in refusal(packs[damage])


def test_a_bomb_behind_the_last_file_is_refused():
    assert "over the size limit" in refusal(archive(member(PROFILE)) + gzip.compress(bytes(50 << 20)) * 20)


@pytest.mark.parametrize("change", [gzip.compress, gzip.decompress])
def test_a_pack_reads_after_a_browser_has_changed_its_compression(change):
    good, saved = TESTS / "corpus/format-1/pack.tar.gz", scratch() / "pack.tar.gz"
    saved.write_bytes(change(good.read_bytes()))
    assert Trace(saved).time() == Trace(good).time()


def corpus_stream() -> bytearray:
    return bytearray(next((TESTS / "corpus/format-1").rglob("*.profile")).read_bytes())


def pack_of(streams: dict[str, bytes]) -> Trace:
    file = scratch() / "pack.tar.gz"
    with tarfile.open(file, "w:gz") as forged:
        for name, stream in streams.items():
            forged.addfile(member(name, size=len(stream)), io.BytesIO(stream))
    return Trace(file)


@pytest.mark.parametrize("count, damaged", [(100, False), (100_000, True)])
def test_more_facts_than_the_shim_writes_are_damage(count, damaged):
    stream = corpus_stream()
    stream += bytes(-len(stream) % 8)
    for number in range(count):
        payload = bytes(5) + f"setting\0FI_{number:07}\0value=1\n\0".encode()
        stream += EVENT_HEADER.pack(0, FACT, 1, len(payload)) + payload
        end = len(stream)
        stream += bytes(-end % 8)
    end_packet_at(stream, end)
    pack = pack_of({PROFILE: stream})
    assert ("is damaged;" in " ".join(pack.why()["run"]["notes"])) == damaged


def test_nobody_waits_for_the_heartbeat_of_a_pack():
    """Each of these runs claims to be alive, and in a folder would be watched for three seconds."""
    stream = corpus_stream()
    identity_end = PACKET_HEADER.size + EVENT_HEADER.size + EVENT_HEADER.unpack_from(stream, PACKET_HEADER.size)[3]
    status = identity_end + -identity_end % 8 + EVENT_HEADER.size
    struct.pack_into("<Q", stream, status + ALIVE_EPOCH_AT, 1 << 62)
    struct.pack_into("<IB", stream, status + HEARTBEAT_AT, 1000, 0)
    launch = re.search(rb"[0-9a-f]{10}\0", stream)[0]
    pack = pack_of({f"run{n}/host/1.profile": stream.replace(launch, b"%010d\0" % n) for n in range(20)})
    began = time.monotonic()
    assert len(pack.json("list")["runs"]) == 20
    assert time.monotonic() - began < 20
