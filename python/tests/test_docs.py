import pathlib
import re

import pytest

ROOT = pathlib.Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page", ["README", "docs/python/basics", "docs/python/vectors", "docs/python/models"]
)
@pytest.mark.filterwarnings("ignore::oxtorus.errors.ClippingWarning")
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / f"{page}.md").read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {"__name__": "example"})
