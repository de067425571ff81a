"""Files, and the command line at their other end."""

import numpy as np
import oxtorus as ox
import pytest


@ox.function
def difference(pair: ox.Uint[4][2], offset: ox.Int[3]):
    return {"gap": pair[0].astype(ox.Int[6]) - pair[1] + offset, "swapped": pair[::-1]}


PAIRS = np.random.default_rng(0).integers(16, size=(25, 2))
GAPS = PAIRS[:, 0] - PAIRS[:, 1] - 2


def test_the_command_line_serves_a_client_in_python(client, server, command, tmp_path):
    server.key.save(tmp_path / "server.key")
    difference.circuit.save(tmp_path / "f.circuit")
    values = {
        "pair": client.encrypt(PAIRS, ox.Uint[4]),
        "offset": client.encrypt([-2] * 25, ox.Int[3]),
    }
    ox.save(tmp_path / "in.ct", values)
    assert (tmp_path / "in.ct").stat().st_size < 2000
    command("eval f.circuit in.ct --key server.key --backend cpu --allow-insecure --pack -o out.ct")
    results = client.decrypt(ox.load(tmp_path / "out.ct", difference.outputs))
    assert np.array_equal(results["gap"], GAPS)
    assert np.array_equal(results["swapped"], PAIRS[:, ::-1])
    assert list(ox.load(tmp_path / "out.ct")) == ["gap", "swapped_0", "swapped_1"]


def test_python_serves_a_client_on_the_command_line(client, backend, command, tmp_path):
    difference.circuit.save_netlist(tmp_path / "f.json")
    command(f"keygen --out keys --params {client.parameters} --allow-insecure")
    key = "--key keys/client.key --allow-insecure"
    command(f"encrypt f.json {key} --set pair_0=3 --set pair_1=14 --set offset=1 -o in.ct")
    server = ox.Evaluator(ox.ServerKey.load(tmp_path / "keys/server.key"), backend)
    inputs = ox.load(tmp_path / "in.ct", difference.inputs)
    ox.save(tmp_path / "out.ct", difference.compile(server)(**inputs))
    assert "-10" in command(f"decrypt out.ct {key} --decimal")
    netlist = ox.Circuit.load(tmp_path / "f.json").compile(server)
    outputs = netlist(ox.load(tmp_path / "in.ct"))
    assert ox.ClientKey.load(tmp_path / "keys/client.key").decrypt(outputs["swapped_0"]) == [14]


def test_files_go_through_in_chunks(client, server, tmp_path):
    with ox.Writer(tmp_path / "in.ct", {"pair": ox.Uint[4][2]}, len(PAIRS)) as writer:
        for part in np.array_split(PAIRS, 3):
            writer.encrypt(client, {"pair": part})
    with ox.Writer(tmp_path / "shared.ct", {"offset": ox.Int[3]}, 1) as writer:
        writer.write({"offset": client.encrypt(-2, ox.Int[3])})
    difference.compile(server).run_files(
        [tmp_path / "in.ct", tmp_path / "shared.ct"], tmp_path / "out.ct"
    )
    chunks = ox.Reader(tmp_path / "out.ct", difference.outputs).chunks(10)
    gaps = [client.decrypt(chunk["gap"]).tolist() for chunk in chunks]
    assert gaps == [GAPS[:10].tolist(), GAPS[10:20].tolist(), GAPS[20:].tolist()]


@pytest.mark.parametrize(("sent", "taken"), [(np.int8, np.uint8), (np.uint8, np.int8)])
def test_a_file_s_numbers_keep_their_sign(client, server, tmp_path, sent, taken):
    path, function = tmp_path / "x.ct", ox.Function(lambda x: x > 5, {"x": taken})
    ox.save(path, {"x": client.encrypt(sent(1))})
    for read in (
        lambda: ox.load(path, {"x": taken}),
        lambda: ox.Reader(path, function.inputs),
        lambda: function.compile(server).run_files(path, tmp_path / "out.ct"),
    ):
        with pytest.raises(TypeError, match=r"expected \w+\[8\] for 'x', found \w+\[8\]"):
            read()


def test_a_reader_s_chunk_is_saved_as_small_as_it_was(client, tmp_path):
    client.encrypt(np.arange(20), ox.Uint[7]).save(path := tmp_path / "x.ct")
    _, second = (chunk["value"] for chunk in ox.Reader(path).chunks(10))
    second.save(path)
    assert path.read_bytes() == second.to_bytes() and path.stat().st_size < 1000
    assert np.array_equal(client.decrypt(ox.Encrypted.load(path)), np.arange(10, 20))


def test_an_unfinished_file_never_appears(client, tmp_path):
    with (
        pytest.raises(ValueError, match="instances"),
        ox.Writer(tmp_path / "x.ct", {"x": ox.Bit}, 3) as writer,
    ):
        writer.encrypt(client, {"x": [True]})
    with pytest.raises(OverflowError), ox.Writer(tmp_path / "x.ct", {"x": ox.Bit}, 1) as writer:
        writer.encrypt(client, {"x": [2]})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "shape", [(3,), (1,), (2, 1), (1, 11), (2, 1, 3), (2, 3, 1), (2, 1, 1), (0, 2)]
)
def test_an_array_keeps_its_type_and_shape(client, tmp_path, shape):
    values = -np.arange(np.prod(shape)).reshape(shape)
    client.encrypt(values, ox.Int[6]).save(tmp_path / "x.ct")
    loaded = ox.Encrypted.from_bytes(ox.Encrypted.load(tmp_path / "x.ct").to_bytes())
    assert (loaded.type, loaded.shape) == (ox.Int[6], shape)
    assert np.array_equal(client.decrypt(loaded), values)


def test_bad_files_are_refused_and_keys_are_spared(client, tmp_path):
    path, x = tmp_path / "client.key", client.encrypt([True])
    client.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    for save in (x.save, difference.circuit.save):
        with pytest.raises(FileExistsError):
            save(path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        client.save(path)
    client.save(path, overwrite=True)
    assert ox.ClientKey.load(path).decrypt(x) == [True]
    with pytest.raises(ox.FormatError, match="expected a server key, found a client key"):
        ox.ServerKey.load(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        ox.load(tmp_path / "absent")
    with pytest.raises(ox.FormatError, match="truncated"):
        ox.Encrypted.from_bytes(x.to_bytes()[:-1])
    ox.save(tmp_path / "two.ct", {"a": x, "b": x})
    with pytest.raises(ValueError, match="found 'a', 'b'"):
        ox.Encrypted.load(tmp_path / "two.ct")
    with pytest.raises(ValueError, match="2 bit"):
        ox.load(tmp_path / "two.ct", {"a": ox.Uint[2]})
