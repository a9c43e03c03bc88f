#!python
"""The wheel's `cuvio` command. The program lies in the package, from where it finds the wheel's libraries."""

import importlib.machinery
import os
import signal
import sys

package = importlib.machinery.PathFinder.find_spec("cuvio")
if package is None or package.origin is None:
    sys.exit(f"cuvio: {sys.executable} does not find the package")
# Python ignores these, and the program would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
program = os.path.join(os.path.dirname(package.origin), "bin", "cuvio")
os.execv(program, [program, *sys.argv[1:]])
