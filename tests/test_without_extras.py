import subprocess
import sys

SCRIPT = """
import pydoc, sys
sys.modules.update(dict.fromkeys(["sklearn", "matplotlib", "rdata", "openpyxl", "pyreadstat"]))
import mimext
from mimext import *
print(mice.__name__ in pydoc.render_doc(mimext))
try:
    mimext.MiceImputer
except MimextError as error:
    print(error)
"""


def test_help_and_star_import_need_no_extra():
    shown = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    assert shown.startswith("True")
    assert "'sklearn' extra" in shown
