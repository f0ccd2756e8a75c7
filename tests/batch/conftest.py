import numpy as np
import pydicom
import pytest

from mammo.cli import main
from mammo.images.writing import write_dicom
from mammo.simulate.phantom import make_phantom
from tests.batch.commands import tables

PATIENT_NAME = "Zyxwqvutsky"


@pytest.fixture(scope="session")
def pixels():
    """A small phantom with one cluster, and one with none."""
    return [make_phantom(seed, n, shape=(700, 560))[0].pixels for seed, n in ((1, 1), (2, 0))]


@pytest.fixture(scope="session")
def save(pixels):
    """Write a DICOM file. Even numbers have a cluster, and two numbers make a study."""

    def save(path, number, **attributes):
        shifted = np.roll(pixels[number % 2], number // 2, axis=0)
        write_dicom(path, shifted, 0.1, f"id-{number // 2}", "RL"[number % 2])
        dataset = pydicom.dcmread(path)
        dataset.update({"PatientName": f"{PATIENT_NAME}^Test", **attributes})
        dataset.save_as(path, enforce_file_format=True)
        return path

    return save


@pytest.fixture(scope="session")
def export(save, tmp_path_factory):
    """60 good images, a truncated one and a stray file, all named after a patient."""
    folder = tmp_path_factory.mktemp("export")
    patient = folder / PATIENT_NAME
    for number in range(61):
        last = save(patient / f"{PATIENT_NAME}-{number:02}.dcm", number)
    last.write_bytes(last.read_bytes()[:100_000])
    (patient / f"{PATIENT_NAME}.txt").write_text("a note")
    return folder


@pytest.fixture(scope="session")
def undisturbed(export, tmp_path_factory):
    """The export's tables from a plain run."""
    out = tmp_path_factory.mktemp("undisturbed")
    assert main(["detect", str(export), "--out", str(out), "--no-prefect"]) == 1
    return tables(out)
