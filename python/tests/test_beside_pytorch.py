"""PyTorch in the same process: on the same card, and as the source of a model."""

import numpy as np
import oxtorus as ox
import pytest
from sklearn.datasets import load_digits

pytestmark = [
    pytest.mark.card,
    pytest.mark.filterwarnings("ignore::oxtorus.ClippingWarning"),
]


def test_both_take_turns_on_one_card(client, server):
    import torch

    assert "NVIDIA" in server.device_names[0]
    x, y = np.random.default_rng(0).random((2, 5000)) < 0.5
    total, ones = torch.zeros(512, 512, device="cuda"), torch.ones(512, 512, device="cuda")
    encrypted = client.encrypt(x)
    for _ in range(3):
        total += ones @ ones
        # A new evaluator starts and ends between PyTorch's calls.
        encrypted = ox.Evaluator(server.key, "gpu").xor(encrypted, client.encrypt(y))
    assert (total == 3 * 512).all().item()
    assert np.array_equal(client.decrypt(encrypted), x ^ y)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_convolutional_network_that_pytorch_trained(client, server, tmp_path):
    import torch

    nn, (X, y) = torch.nn, load_digits(return_X_y=True)
    torch.manual_seed(0)
    pictures = torch.tensor(X / 16, dtype=torch.float32).reshape(-1, 1, 8, 8)
    network = nn.Sequential(
        nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 10)
    )
    step = 0.5
    for _ in range(300):
        network.zero_grad()
        nn.functional.cross_entropy(network(pictures[:1300]), torch.tensor(y[:1300])).backward()
        for weights in network.parameters():
            weights.data -= step * weights.grad
    torch.onnx.export(network.eval(), (pictures[:1],), tmp_path / "m.onnx", dynamo=False)

    model, held_out = (
        ox.ml.compile(tmp_path / "m.onnx", pictures[:1300].numpy(), output="labels"),
        pictures[1300:],
    )
    expected = model.simulate(held_out.numpy())
    assert np.mean(expected == network(held_out).argmax(1).numpy()) >= 0.98
    found = model.decrypt(client, model.run(server, model.encrypt(client, held_out[:3].numpy())))
    assert np.array_equal(found, expected[:3])
