from . import datasets as datasets
from .errors import CorrectionWarning as CorrectionWarning
from .errors import CouldNotCheckError as CouldNotCheckError
from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .errors import MimextError as MimextError
from .errors import MimextWarning as MimextWarning
from .errors import RFaultWarning as RFaultWarning
from .frames.mice import mice as mice
from .frames.mids import Mids as Mids
from .frames.post import squeeze as squeeze
from .kernels.rstream import RStream as RStream
from .methods.registry import method_names as method_names
from .methods.registry import register_method as register_method
from .methods.task import Method as Method
from .methods.task import Task as Task

__version__: str
