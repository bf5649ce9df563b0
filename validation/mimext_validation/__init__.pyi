from .audit import verify as verify
from .recorded import record as record
from .report import Report as Report
from .suite import validate as validate
from .verdicts import Verdict as Verdict
