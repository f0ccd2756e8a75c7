"""Rebuild the starter model: python -m models.starter [DATA [RUN]]."""

import shutil
import subprocess
import sys
from pathlib import Path

from mammo.detection.model import MODEL_FILE, STARTER_MODEL
from models.cbis_crops import write_training_crops

SOME_INPUTS_FAILED = 1  # two crops are clipped to black around their lesion


def main(data: Path = Path("../shared/data"), run: Path = Path("runs/starter")) -> None:
    crops = write_training_crops(data, run.with_name("cbis-crops"))
    config = Path(__file__).with_name("starter.toml")
    train = "train", data / "inbreast", data / "mias", crops, "--config", config, "--out", run
    status = subprocess.run([sys.executable, "-m", "mammo", *train, "--no-prefect"]).returncode
    if status not in (0, SOME_INPUTS_FAILED):
        sys.exit(status)
    shutil.copyfile(run / MODEL_FILE, STARTER_MODEL)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
