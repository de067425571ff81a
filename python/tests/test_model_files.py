"""The files that only Python writes, and the two parties that exchange them."""

import io
import json
import pathlib
import shutil
import subprocess
import sys

import numpy as np
import oxtorus as ox
import pytest
from oxtorus import rlwe
from oxtorus.ml import ClientPart, EncryptedRows, ServerPart

# The first release wrote these, for models that call a row "high" if its first feature is over
# its second. They must open for ever, so add to them and never renew them.
FIXTURES = pathlib.Path(__file__).with_name("fixtures")
ROWS, LABELS = [[1, 7], [8, 2], [2, 6]], ["low", "high", "low"]


def parts(name):
    return ClientPart.load(FIXTURES / f"{name}.client"), ServerPart.load(
        FIXTURES / f"{name}.server"
    )


@pytest.mark.parametrize("name", ["tree", "linear"])
def test_released_circuits_still_run(name):
    (near, far), client = parts(name), ox.ClientKey.generate("toy", allow_insecure=True)
    labels = far.run(ox.Evaluator(client.server_key(), "cpu"), near.encrypt(client, ROWS))
    assert near.decrypt(client, labels).tolist() == LABELS
    assert near.columns == ("first", "second") and near.parameters is None


def test_a_released_network_for_ckks_still_runs_on_its_rows():
    (near, far), client = parts("ckks"), rlwe.ClientKey.load(FIXTURES / "ckks.key")
    server = rlwe.Evaluator(client.server_key(), "cpu")
    for rows in (EncryptedRows.load(FIXTURES / "ckks.rows"), near.encrypt(client, ROWS)):
        assert near.decrypt(client, far.run(server, rows)).tolist() == LABELS


def test_the_parties_need_only_files_and_none_of_the_extras(tmp_path):
    def run(party, script, *received):
        (folder := tmp_path / party).mkdir(exist_ok=True)
        for path in received:
            shutil.copy(path, folder)
        without = "import sys; sys.modules.update(onnx=None, sklearn=None, distributed=None)"
        command = [sys.executable, "-c", f"{without}\nimport oxtorus as ox\n{script}"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    request = f"""
client = ox.ClientKey.generate("toy", allow_insecure=True)
client.save("client.key")
client.server_key().save("server.key")
ox.ml.ClientPart.load("tree.client").encrypt(client, {ROWS}).save("rows")
ox.ml.compile("model.onnx", {ROWS})
"""
    reply = """
server, rows = ox.Evaluator(ox.ServerKey.load("server.key")), ox.ml.EncryptedRows.load("rows")
ox.ml.ServerPart.load("tree.server").run(server, rows, pack=True).save("labels")
import oxtorus.dask
"""
    sent = tmp_path / "client/server.key", tmp_path / "client/rows"
    assert 'install "oxtorus[ml]"' in run("client", request, FIXTURES / "tree.client").stderr
    assert 'install "oxtorus[dask]"' in run("server", reply, FIXTURES / "tree.server", *sent).stderr
    client, labels = ox.ClientKey.load(tmp_path / "client/client.key"), tmp_path / "server/labels"
    assert parts("tree")[0].decrypt(client, EncryptedRows.load(labels)).tolist() == LABELS


def rewritten(path, save=np.savez, **changes):
    members, file = dict(np.load(path)), io.BytesIO()
    header = json.dumps({**json.loads(members.pop("header").item()), **changes})
    save(file, **members, header=header)
    return file.getvalue()


def test_the_server_cannot_pick_a_weak_set_for_the_client():
    for depth in (0, 5, 20):
        part = ClientPart.from_bytes(rewritten(FIXTURES / "ckks.client", depth=depth))
        assert part.parameters.security and part.parameters.depth >= depth


def test_an_archive_cannot_grow_and_says_its_version():
    EncryptedRows.from_bytes(rewritten(FIXTURES / "ckks.rows"))
    with pytest.raises(ox.FormatError, match="damaged"):
        EncryptedRows.from_bytes(rewritten(FIXTURES / "ckks.rows", np.savez_compressed))
    with pytest.raises(ox.FormatError, match="found version 2; upgrade"):
        ServerPart.from_bytes(rewritten(FIXTURES / "tree.server", version=2))


def test_ciphertexts_that_hold_the_mark_of_an_archive_are_not_taken_for_one(tmp_path):
    # One file in 65,000 has it by chance.
    client, path = ox.ClientKey.generate("toy", allow_insecure=True), tmp_path / "rows"
    ox.save(path, {"PK\x05\x06": client.encrypt([True])})
    assert "count=1" in repr(EncryptedRows.load(path))
