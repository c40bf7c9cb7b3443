"""`thali data`, against a server on loopback that each test starts."""

import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from thali.pipeline.cli import main
from thali.pipeline.commands import data

CONTENT = b"person,answer\n1,yes\n"
ADDRESS = "/lab/study/0123abc/raw/my%20trials.csv"
FILE = data.Original("raw/my trials.csv", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
SAVED = Path("data/toy/my trials.csv")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path)
        self.send_response(404 if content is None else 200)
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """It also stands in for the default address, so that no test here can reach another."""
    with HTTPServer(("127.0.0.1", 0), Handler) as serving:
        serving.files, serving.asked = {ADDRESS: CONTENT}, []
        monkeypatch.setattr(data, "DEFAULT_MIRROR", f"http://127.0.0.1:{serving.server_port}")
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=serving.serve_forever, args=[0.01], daemon=True).start()
        yield serving
        serving.shutdown()


@pytest.fixture
def toy_data(monkeypatch):
    toy = data.DataSet("answers", "A. Lab", "MIT", "lab/study", "0123abc", [FILE])
    monkeypatch.setattr(data, "catalogue", lambda: {"toy": toy})


def test_a_download_is_checked_credited_and_made_once(server, toy_data, capsys):
    assert main(["data", "get", "toy"]) == main(["data", "get", "toy"]) == 0
    assert SAVED.read_bytes() == CONTENT and server.asked == [ADDRESS]
    assert capsys.readouterr().out.count("Credit: A. Lab.\nLicence: MIT.") == 2


def test_a_set_brings_those_that_it_needs(server, monkeypatch, capsys):
    other = data.DataSet("features", "B. Lab", "MIT", "lab/more", "4567def", [FILE._replace(path="b.csv")])
    toy = data.DataSet("answers", "A. Lab", "MIT", "lab/study", "0123abc", [FILE], needs=["other"])
    monkeypatch.setattr(data, "catalogue", lambda: {"toy": toy, "other": other})
    server.files["/lab/more/4567def/b.csv"] = CONTENT
    assert main(["data", "get", "toy"]) == 0
    assert SAVED.read_bytes() == SAVED.with_name("b.csv").read_bytes() and "Credit: B. Lab." in capsys.readouterr().out


def test_a_mirror_and_a_folder_can_be_named(server, toy_data):
    server.files = {f"/copy{ADDRESS}": CONTENT}
    assert main(["data", "get", "toy", f"mirror={data.DEFAULT_MIRROR}/copy/", "out=a, b"]) == 0
    assert Path("a, b", SAVED.name).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("served", "said"),
    [(CONTENT.upper(), "SHA-256"), (CONTENT[:-1], "SHA-256"), (CONTENT + b"2,no\n", "SHA-256"), (None, "404")],
)
def test_anything_but_the_original_is_not_saved(server, toy_data, capsys, served, said):
    server.files[ADDRESS] = served
    assert main(["data", "get", "toy"]) == 2
    assert said in capsys.readouterr().err and not Path("data").exists()


def test_an_edited_file_is_left_alone(server, toy_data, capsys):
    SAVED.parent.mkdir(parents=True)
    SAVED.write_text("my own work")
    assert main(["data", "get", "toy"]) == 2
    assert (
        "is not the original" in capsys.readouterr().err
        and SAVED.read_text("utf-8") == "my own work"
        and not server.asked
    )


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("get six_type", "Did you mean 'six_types'?"),
        ("get kinship", "alyawarradata.mat"),
        ("get", "thali data get NAME"),
        ("get animals to=here", "out=FOLDER"),
        ("get animals mirror=here", "https://"),
    ],
)
def test_refusals(server, capsys, words, said):
    assert main(["data", *words.split()]) == 2
    assert said in capsys.readouterr().err and not server.asked


def test_the_list_credits_every_set(capsys):
    assert main(["data", "list"]) == 0
    printed = capsys.readouterr().out
    for name, entry in data.catalogue().items():
        assert f"{name}: " in printed and entry.credit in printed and entry.commit in printed
        assert bool(entry.files) != bool(entry.made_from)


@pytest.mark.skipif("THALI_TEST_DATA" not in os.environ, reason="THALI_TEST_DATA does not name a folder of real data")
def test_the_catalogue_describes_the_real_files(server):
    sizes = {file.size for entry in data.catalogue().values() for file in entry.files}
    paths = (path for path in Path(os.environ["THALI_TEST_DATA"]).rglob("*") if path.is_file())
    contents = [path.read_bytes() for path in paths if path.stat().st_size in sizes]
    for name, entry in data.catalogue().items():
        for file in entry.files:
            server.files[f"/{entry.repository}/{entry.commit}/{file.path}"] = next(filter(file.matches, contents))
        assert main(["data", "get", name]) == (0 if entry.files else 2)
