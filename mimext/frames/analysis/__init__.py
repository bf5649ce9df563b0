"""Models fitted to each imputation, and their pooling."""

from mimext.frames.analysis.cox import coxph
from mimext.frames.analysis.fits import Fit, Fits
from mimext.frames.analysis.foreign import apply
from mimext.frames.analysis.generalized import glm
from mimext.frames.analysis.linear import lm
from mimext.frames.analysis.model import Model
from mimext.frames.analysis.sample import Sample

__all__ = ["Fit", "Fits", "Model", "Sample", "apply", "coxph", "glm", "lm"]
