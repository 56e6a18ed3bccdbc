import json
import shutil

import pytest

from mien import Estimator
from mien.errors import BundleError
from mien.model.bundle import DEFAULT_BUNDLE

FILES = sorted(path.name for path in DEFAULT_BUNDLE.iterdir())


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")


def test_the_bundle_is_safetensors_and_json_and_names_no_source_file():
    assert {name.rpartition(".")[2] for name in FILES} == {"json", "safetensors"}
    assert not any(b".py" in path.read_bytes() for path in DEFAULT_BUNDLE.glob("*.onnx.json"))


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:100])
    with pytest.raises(BundleError, match=f"{name} is damaged"):
        Estimator(copy, "cpu")
    (copy / name).unlink()
    with pytest.raises(BundleError, match=f"{name} is missing"):
        Estimator(copy, "cpu")


def test_a_later_format_is_refused_with_the_remedy(copy):
    (copy / "bundle.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(BundleError, match=r"format 2.*Upgrade"):
        Estimator(copy)
