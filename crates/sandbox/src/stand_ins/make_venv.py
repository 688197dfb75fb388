"""Makes a virtual environment with pip. Unpacking pip is far quicker than installing it."""

import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

PIP: str = '#!/bin/sh\nexec "${0%/*}/python" -m pip "$@"\n'


def create(folder: Path) -> None:
    venv.create(str(folder), symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    for wheel in Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled).glob(
        "*.whl"
    ):
        zipfile.ZipFile(str(wheel)).extractall(str(packages))
    for name in ("pip", "pip3"):
        (folder / "bin" / name).write_text(PIP)
        (folder / "bin" / name).chmod(0o755)


create(Path(sys.argv[1]))
