from .design import Design as Design
from .design_file import load_design as load_design
from .results import Results as Results
from .runner import run as run
