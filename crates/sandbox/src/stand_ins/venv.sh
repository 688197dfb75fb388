#!/bin/sh
# ci-heal-venv PYTHON FOLDER: makes a virtual environment with pip. Unpacking pip is far quicker than installing it.
set -e

"$1" -I - "$2" <<'PYTHON'
import glob
import os
import sys
import sysconfig
import venv
import zipfile

folder: str = sys.argv[1]
sys.executable = sys._base_executable = os.path.realpath(sys.executable)
venv.create(folder, symlinks=True)
packages: str = glob.glob(os.path.join(folder, "lib", "*", "site-packages"))[0]
bundled: str = os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
for wheel in glob.glob(os.path.join(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled, "*.whl")):
    zipfile.ZipFile(wheel).extractall(packages)
PYTHON
for name in pip pip3; do
    # shellcheck disable=SC2016 # The new script expands these.
    printf '#!/bin/sh\nexec "${0%%/*}/python" -m pip "$@"\n' >"$2/bin/$name"
    chmod +x "$2/bin/$name"
done
