"""Comparing a thermal picture with a photo by their edges, and laying one on the other.

`register` finds a photo's place from nothing. `refine` corrects a guide that is roughly in place.
"""

from mmsr.registration.photo import NoMatchError, Registration, centred_guess, register
from mmsr.registration.refinement import Refinement, refine

__all__ = ["NoMatchError", "Refinement", "Registration", "centred_guess", "refine", "register"]
