from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """Public mammograms kept beside the checkout; they may not be redistributed."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no real images in ../shared/data")
    return folder
