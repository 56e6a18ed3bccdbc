import hashlib
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from trainer import download
from trainer.affect import load_emobank
from trainer.cli import main
from trainer.publishers import PUBLISHERS, Publisher

CONTENT = b"split,V,A,D,text\ntrain,5,3,1,great\n"
PINNED = {"emobank.csv": hashlib.sha256(CONTENT).hexdigest()}


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Makes a loopback server EmoBank's publisher, and gives the folder that it serves."""
    (site := tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def publish(path=""):
            address = f"http://127.0.0.1:{server.server_port}{path}"
            monkeypatch.setitem(PUBLISHERS, "emobank", Publisher("Its authors", "be nice", address, PINNED))
            monkeypatch.setenv("MIEN_OFFLINE", "off")
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            return site

        yield publish
        server.shutdown()


def fetch(tmp_path, corpus="emobank"):
    return main(["fetch", "--corpus", corpus, "--data", str(tmp_path / "data")])


def test_a_loader_downloads_what_is_missing_once_and_shows_the_terms(publish, tmp_path, caplog):
    caplog.set_level("INFO", "trainer")
    (published := publish() / "emobank.csv").write_bytes(CONTENT)
    assert load_emobank(str(tmp_path / "data"), "train") == [("great", [1, 0.5, 0])]
    assert "by Its authors. Its terms: be nice" in caplog.text
    published.unlink()
    assert fetch(tmp_path) == 0


def test_only_the_pinned_file_is_taken_from_an_archive(publish, tmp_path):
    with zipfile.ZipFile(publish("/all.zip") / "all.zip", "w") as archive:
        for name, content in {"old/emobank.csv": b"old", "../new/emobank.csv": CONTENT, "more": b""}.items():
            archive.writestr(name, content)
    assert fetch(tmp_path) == 0
    assert [path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file()] == [CONTENT]


def test_a_mirror_stands_in_for_the_publisher(publish, tmp_path, monkeypatch):
    (folder := publish("/gone") / "mirror" / "emobank").mkdir(parents=True)
    (folder / "emobank.csv").write_bytes(CONTENT)
    monkeypatch.setenv("MIEN_DATA_MIRROR", PUBLISHERS["emobank"].address.replace("gone", "mirror/"))
    assert fetch(tmp_path) == 0
    assert (tmp_path / "data/emobank/emobank.csv").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("served", "cause"), [(None, "404"), (CONTENT[:-3], "pinned checksum"), (CONTENT * 9, "larger than 99")]
)
def test_a_failed_download_keeps_nothing_and_says_which_file_goes_where(
    publish, tmp_path, monkeypatch, caplog, served, cause
):
    monkeypatch.setattr(download, "MOST_BYTES", 99)
    site = publish()
    if served:
        (site / "emobank.csv").write_bytes(served)
    assert fetch(tmp_path) == 1
    assert cause in caplog.text
    assert f"Put emobank.csv from Its authors at {tmp_path}/data/emobank/emobank.csv" in caplog.text
    assert not (tmp_path / "data").exists()


def test_a_corpus_that_is_not_published_says_which_file_goes_where(tmp_path, caplog):
    assert fetch(tmp_path, "mypersonality") == 1
    assert f"at {tmp_path}/data/mypersonality/mypersonality_final.csv" in caplog.text


def test_the_pinned_checksums_are_those_of_the_files_that_were_measured_on(shared_data):
    for corpus, publisher in PUBLISHERS.items():
        for name, pinned in publisher.files.items() if publisher.address else ():
            assert hashlib.sha256(Path(shared_data, corpus, name).read_bytes()).hexdigest() == pinned
