from .design import Design as Design
from .design_file import load_design as load_design
from .published.replication import Replication as Replication
from .published.replication import run_published as run_published
from .results import Results as Results
from .runner import run as run
