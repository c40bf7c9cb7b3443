from pathlib import Path

import pytest

from thali.pipeline.store import exported
from thali.pipeline.store.exported import LEDGER, replace_exports


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != LEDGER}


def test_old_exports_go_and_the_users_work_stays(out, capsys):
    replace_exports(out, dict.fromkeys(["old.pdf", "edited.tex", "kept.png"], b"first"))
    for name in ("mine.pdf", "edited.tex", "edited.yours.tex", "new.pdf"):
        (out / name).write_bytes(name.encode())
    assert replace_exports(out, dict.fromkeys(["new.pdf", "edited.tex", "kept.png"], b"second")) == []
    assert "kept as edited.yours2.tex" in capsys.readouterr().err
    users = {"mine.pdf": b"mine.pdf", "new.yours.pdf": b"new.pdf"}
    users |= {"edited.yours.tex": b"edited.yours.tex", "edited.yours2.tex": b"edited.tex"}
    assert files(out) == users | dict.fromkeys(["new.pdf", "edited.tex", "kept.png"], b"second")
    replace_exports(out, {})
    assert files(out) == users


def test_what_an_interruption_leaves_is_still_known(out, monkeypatch):
    def interrupt(path):
        raise KeyboardInterrupt

    replace_exports(out, {"z.pdf": b"first"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(exported, "remove", interrupt)
        replace_exports(out, {"a.pdf": b"second"})
    assert set(files(out)) == {"a.pdf", "z.pdf"}
    assert replace_exports(out, {}) == [] and files(out) == {}


def test_an_open_file_holds_up_no_other_and_is_removed_later(out, monkeypatch):
    def refuse(path, *arguments, unlink=Path.unlink, **options):
        if path.name == "a.pdf":
            raise PermissionError(13, "Access is denied")
        unlink(path, *arguments, **options)

    replace_exports(out, {"a.pdf": b"first"})
    with monkeypatch.context() as patch:
        patch.setattr("thali.pipeline.paths.PAUSES", ())
        patch.setattr(Path, "unlink", refuse)
        (refusal,) = replace_exports(out, {"b.pdf": b"second"})
    assert "a.pdf: Access is denied" in str(refusal) and set(files(out)) == {"a.pdf", "b.pdf"}
    assert replace_exports(out, {}) == [] and files(out) == {}


def test_a_ledger_reaches_nothing_outside_its_folder(out):
    replace_exports(out, {"a.txt": b"text"})
    (outside := out.parent / "a.txt").write_bytes(b"text")
    (out / LEDGER).write_text((out / LEDGER).read_text().replace("a.txt", "../a.txt"))
    replace_exports(out, {})
    assert outside.read_bytes() == b"text"
