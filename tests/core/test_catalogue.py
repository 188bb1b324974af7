import pytest

from gpustack.core import gpus, mig, units


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Tesla T4", "T4"),
        ("nvidia-tesla-t4", "T4"),
        ("a100_80gb", "A100-80GB"),
        ("nvidia-tesla-a100", "A100-40GB"),
        ("nvidia-h100-mega-80gb", "H100-80GB"),
        ("GeForce RTX 2080 Ti", "RTX-2080-Ti"),
    ],
)
def test_a_gpu_is_named_as_people_name_it(written, name):
    assert gpus.find(written).name == name


def test_every_product_label_names_its_gpu():
    assert all(gpus.find(gpu.product) is gpu for gpu in gpus.CATALOGUE.values())


def test_a_name_for_two_sizes_is_not_guessed():
    assert gpus.find("A100") is None
    assert gpus.how_to_name("A100") == "write A100-40GB or A100-80GB"


@pytest.mark.parametrize(
    ("layout", "fits"),
    [
        ({"1g.5gb": 2, "2g.10gb": 1, "3g.20gb": 1}, True),
        ({"4g.20gb": 1, "3g.20gb": 1}, True),
        ({"3g.20gb": 2, "1g.5gb": 1}, False),
        ({"1g.5gb": 8}, False),
        ({"1g.5gb+me": 2}, False),
    ],
)
def test_a_mig_layout_needs_slices_of_its_own(layout, fits):
    assert mig.fits(mig.A100_40GB, layout) is fits


@pytest.mark.parametrize(
    ("written", "stored"),
    [("1000m", "1"), (0.5, "500m"), ("1024Mi", "1Gi"), ("1.5Gi", "1536Mi"), (2000, "2k"), (0, "0")],
)
def test_canonical_quantities(written, stored):
    assert units.canonical(written) == stored
