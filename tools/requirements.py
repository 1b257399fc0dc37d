"""Prints what tvmops and the extras named in the arguments need. With `--oldest`, each is at its lower bound."""

import configparser
import re
import sys
from pathlib import Path

if __name__ == "__main__":
    (setup := configparser.ConfigParser()).read(Path(__file__).resolve().parent.parent / "setup.cfg")
    extras = [setup["options.extras_require"][name] for name in sys.argv[1:] if not name.startswith("--")]
    for requirement in " ".join([setup["options"]["install_requires"], *extras]).split():
        print(re.sub(r">=([\d.]+).*", r"==\1", requirement) if "--oldest" in sys.argv else requirement)
